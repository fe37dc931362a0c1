#include "encoder/sm90/product.cuh"

template void cuinfer::encoder_product_sm90<cuinfer::kTurns64x128>(const EncoderProduct&,
                                                                   cudaStream_t);
