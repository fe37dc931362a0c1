#include "tests/declared_api.h"

#include <algorithm>
#include <bit>
#include <sstream>
#include <type_traits>
#include <typeindex>
#include <utility>

#include <ixinfer.h>
#include <ixinfer_ext.h>

namespace cuinfer::test {
namespace {

template <class T>
Parameter::Kind kind_of() {
  using Kind = Parameter::Kind;
  if (std::is_pointer_v<T> || std::is_reference_v<T>) return Kind::pointer;
  if (std::is_class_v<T>) return Kind::structure;
  if (std::is_enum_v<T>) return Kind::enumeration;
  if (std::is_floating_point_v<T>) return Kind::real;
  if (std::is_same_v<T, bool>) return Kind::flag;
  return std::is_same_v<T, int> || std::is_same_v<T, unsigned> ? Kind::integer : Kind::wide_integer;
}

// The public enums and structs, by name.
struct PublicTypes {
  std::map<std::string, int> last_enumerator;
  std::map<std::string, std::vector<Parameter>> fields;

  PublicTypes() {
    std::map<std::type_index, std::string> names;
    std::string type;
#define TYPE(name) names[typeid(name)] = type = #name;
#define VALUE(name) last_enumerator[type] = std::max<int>(last_enumerator[type], name);
#define MEMBER(holder, name) \
  add_field<decltype(holder::name)>(type, #name, offsetof(holder, name), names);
#include "public_types.inc"
  }

  // The fields of a struct within a struct count as the outer one's.
  template <class T>
  void add_field(const std::string& holder, const char* name, size_t offset,
                 std::map<std::type_index, std::string>& names) {
    const std::string& type = names[typeid(T)];
    std::vector<Parameter> added = fields[type];
    if (added.empty()) {
      added = {{.kind = kind_of<T>(),
                .name = name,
                .type = type,
                .last = last_enumerator[type],
                .size = sizeof(T)}};  // NOLINT(bugprone-sizeof-expression): T may be a pointer
    }
    for (Parameter& field : added) {
      field.offset += offset;
      fields[holder].push_back(field);
    }
  }
};

// `declarations` is such as "const void* x, int n".
std::vector<Parameter> parameters_of(const std::vector<Parameter::Kind>& kinds,
                                     const char* declarations) {
  static PublicTypes types;
  std::istringstream list(declarations);
  std::vector<Parameter> parameters;
  std::vector<Parameter> fields;
  for (const Parameter::Kind kind : kinds) {
    std::string text;
    std::getline(list >> std::ws, text, ',');
    text.erase(text.find_last_not_of(' ') + 1);
    const bool is_const = text.starts_with("const ");
    if (is_const) text.erase(0, text.find(' ') + 1);
    const std::string type = text.substr(0, text.rfind(' '));
    for (const Parameter& field : types.fields[type]) {
      if (kind == Parameter::Kind::pointer && !is_const) break;  // an array for results
      fields.emplace_back(field).holder = static_cast<int>(parameters.size());
    }
    parameters.push_back(
        {kind, text.substr(type.size() + 1), type, is_const, types.last_enumerator[type]});
  }
  parameters.insert(parameters.end(), fields.begin(), fields.end());
  return parameters;
}

template <class T>
using Passed =
    std::conditional_t<std::is_enum_v<T>, int,
                       std::conditional_t<std::is_reference_v<T>, std::add_pointer_t<T>, T>>;

template <class T>
Passed<T> passed_as(Argument argument) {
  if constexpr (std::is_pointer_v<Passed<T>>) {
    return reinterpret_cast<Passed<T>>(argument);  // NOLINT(performance-no-int-to-ptr)
  } else if constexpr (std::is_class_v<T>) {
    return *passed_as<const T&>(argument);
  } else if constexpr (std::is_floating_point_v<T>) {
    return static_cast<T>(std::bit_cast<double>(argument));
  } else {
    return static_cast<Passed<T>>(argument);
  }
}

template <class Signature>
struct Declared;

template <class Result, class... Types>
struct Declared<Result(Types...)> {
  static constexpr bool kReturnsStatus = std::is_same_v<Result, cuinferStatus_t>;

  template <size_t... kIndex>
  static Result call(void* address, [[maybe_unused]] const std::vector<Argument>& arguments,
                     std::index_sequence<kIndex...>) {
    return reinterpret_cast<Result (*)(Passed<Types>...)>(address)(
        passed_as<Types>(arguments[kIndex])...);
  }

  static int status_of(void* address, const std::vector<Argument>& arguments) {
    [[maybe_unused]] const Result result =
        call(address, arguments, std::index_sequence_for<Types...>());
    if constexpr (kReturnsStatus) return result;
    return 0;
  }

  static Function function(const char* declarations) {
    return {parameters_of({kind_of<Types>()...}, declarations), status_of};
  }
};

}  // namespace

const std::map<std::string, Function>& declared_functions() {
  static const std::map<std::string, Function> functions = {
#define FUNCTION(name, declarations) {#name, Declared<decltype(name)>::function(declarations)},
#include "public_functions.inc"
  };
  return functions;
}

}  // namespace cuinfer::test
