#include "core/catalog.h"

#include "encoder/forward.h"

namespace cuinfer {

Catalog encoder_catalog() {
  return {
      {"cuinferExtEncoderForward", &encoder_implementations()},
      {"cuinferExtEncoderForwardWithCopies", &encoder_implementations()},
  };
}

}  // namespace cuinfer
