#include "encoder/sm90/product.cuh"

namespace cuinfer {

template ProductLaunch encoder_product_sm90<ProductKind::qkv, kShared128x192>;
template ProductLaunch encoder_product_sm90<ProductKind::features, kShared128x192>;
template ProductLaunch encoder_product_sm90<ProductKind::state, kShared128x192>;

}  // namespace cuinfer
