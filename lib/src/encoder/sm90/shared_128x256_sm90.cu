#include "encoder/sm90/product.cuh"

template void cuinfer::encoder_product_sm90<cuinfer::kShared128x256>(const EncoderProduct&,
                                                                     cudaStream_t);
