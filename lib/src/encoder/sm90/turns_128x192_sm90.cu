#include "encoder/sm90/product.cuh"

template void cuinfer::encoder_product_sm90<cuinfer::kTurns128x192>(const EncoderProduct&,
                                                                    cudaStream_t);
