#include "encoder/sm90/product.cuh"

namespace cuinfer {

template ProductLaunch encoder_product_sm90<ProductKind::qkv, kTurns128x192>;
template ProductLaunch encoder_product_sm90<ProductKind::features, kTurns128x192>;

}  // namespace cuinfer
