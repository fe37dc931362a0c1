/* Prints what a compiler makes of the public types. It is built as C and as C++, and both must
 * print the same. read_headers.cmake lists the types, so that a new one needs no line here. */
#include <stdio.h>

#include <ixinfer.h>
#include <ixinfer_ext.h>

#define TYPE(name) printf("%s: size %zu, alignment %zu\n", #name, sizeof(name), __alignof__(name));
#define VALUE(name) printf("%s = %lld\n", #name, (long long)(name));
#define MEMBER(type, name) \
  printf("%s.%s: at %zu, size %zu\n", #type, #name, offsetof(type, name), sizeof(((type*)0)->name));

int main(void) {
  TYPE(bool)
#include "public_types.inc"
  /* Both languages reach the same symbols. */
  return cuinferGetVersion() == CUINFER_VERSION && cuinferExtIsEmulated() ? 0 : 1;
}
