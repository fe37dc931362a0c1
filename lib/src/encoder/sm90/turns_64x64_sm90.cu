#include "encoder/sm90/product.cuh"

namespace cuinfer {

template ProductLaunch encoder_product_sm90<ProductKind::qkv, kTurns64x64>;
template ProductLaunch encoder_product_sm90<ProductKind::features, kTurns64x64>;
template ProductLaunch encoder_product_sm90<ProductKind::state, kTurns64x64>;

}  // namespace cuinfer
