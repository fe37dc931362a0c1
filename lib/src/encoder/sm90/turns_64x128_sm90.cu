#include "encoder/sm90/product.cuh"

namespace cuinfer {

template ProductLaunch encoder_product_sm90<ProductKind::qkv, kTurns64x128>;
template ProductLaunch encoder_product_sm90<ProductKind::features, kTurns64x128>;
template ProductLaunch encoder_product_sm90<ProductKind::state, kTurns64x128>;

}  // namespace cuinfer
