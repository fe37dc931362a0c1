#include "encoder/packing.h"

#include "device/packet.h"

namespace cuinfer {
namespace {

// A warp for each row.
struct ImportKernel {
  static constexpr int kThreads = 128;
  static constexpr int kBlocksPerMultiprocessor = 8;
  static constexpr int kWarps = kThreads / kWarpSize;

  ArrayImport array;

  CUINFER_DEVICE void operator()() const {
    const int64_t row = int64_t{block_index()} * kWarps + warp_index();
    if (row >= array.rows) return;
    for (int column = lane_index(); column < array.pitch; column += kWarpSize) {
      float value[] = {0};
      if (column < array.width) {
        with_float_type(array.from_type, [&](auto zero) {
          read_floats<decltype(zero)>(value, array.from, row * array.width + column);
        });
        if (!(value[0] >= array.lowest && value[0] <= array.highest)) *array.is_invalid = 1;
        if (array.inverts) value[0] = 1 / value[0];
      }
      with_float_type(array.to_type, [&](auto zero) {
        write_floats<decltype(zero)>(value, array.to, row * array.pitch + column);
      });
    }
  }
};

// A warp for each output.
struct PackKernel {
  static constexpr int kThreads = 128;
  static constexpr int kBlocksPerMultiprocessor = 8;
  static constexpr int kWarps = kThreads / kWarpSize;

  ProductPacking from;
  PackedProduct product;
  int pitch;
  float* terms;

  // Combines term(k) over all inputs, for the whole warp.
  template <class Addend, class Combine>
  CUINFER_DEVICE double over_inputs(Addend term, Combine combine) const {
    double total = 0;
    for (int k = lane_index(); k < product.inputs; k += kWarpSize) total = combine(total, term(k));
    for (int mask = kWarpSize / 2; mask > 0; mask /= 2) {
      const auto words = same_bits<uint2>(total);
      total = combine(
          total, same_bits<double>(uint2{shuffle_xor(words.x, mask), shuffle_xor(words.y, mask)}));
    }
    return total;
  }

  template <class Addend>
  CUINFER_DEVICE double sum_of(Addend term) const {
    return over_inputs(term, [](double a, double b) { return a + b; });
  }

  CUINFER_DEVICE void operator()() const {
    const int output = block_index() * kWarps + warp_index();
    if (output >= product.outputs) return;
    const ColumnPlace place(product.kind, output);
    const float* weights = from.weights + int64_t{output} * product.inputs;
    const bool reads_state = product.kind != ProductKind::state;

    const auto normed = [&](int k) {
      return static_cast<double>(weights[k]) * (reads_state ? from.norm_scale[k] : 1);
    };
    const double mean = reads_state ? sum_of(normed) / product.inputs : 0;
    const auto folded = [&](int k) { return (normed(k) - mean) * from.input_steps[k]; };
    const double largest = over_inputs(folded, [](double a, double b) { return fmax(a, fabs(b)); });
    const double scale = static_cast<float>(largest / 127);

    int8_t* codes = product.weights + int64_t{place.weight_row()} * pitch;
    const double code_sum = sum_of([&](int k) {
      const double code = scale > 0 ? fmin(fmax(rint(folded(k) / scale), -128.0), 127.0) : 0;
      codes[k] = static_cast<int8_t>(code);
      return code;
    });
    const double norm_bias =
        reads_state
            ? sum_of([&](int k) { return static_cast<double>(weights[k]) * from.norm_bias[k]; })
            : from.norm_bias[output];
    if (lane_index() == 0)
      write_terms(output, scale,
                  from.bias[output] + norm_bias - from.input_zero * scale * code_sum);
  }

  CUINFER_DEVICE void write_terms(int output, double scale, double bias) const {
    const auto write = [&](Term term, double value) {
      terms[ColumnPlace(product.kind, output).term_offset(product.kind, term)] =
          static_cast<float>(value);
    };
    const int value_column = output - product.outputs / 3 * 2;
    const double unit =
        product.kind == ProductKind::qkv && value_column >= 0 ? from.output_steps[value_column] : 1;
    write(kScaleTerm, scale / unit);
    write(kBiasTerm, bias / unit);
    if (product.kind == ProductKind::features) {
      write(kCodeTerm, 0.5 / from.output_steps[output]);  // with the half of GELU
    } else if (product.kind == ProductKind::state) {
      if (from.output_steps != nullptr) write(kCodeTerm, 1.0 / from.output_steps[output]);
      write(kResidualTerm, from.norm_scale[output]);
    }
  }
};

}  // namespace

void import_array(const ArrayImport& array, cudaStream_t stream) {
  launch(ImportKernel{array}, ceil_div(array.rows, ImportKernel::kWarps), 0, stream);
}

void pack_product(const ProductPacking& packing, const PackedProduct& product,
                  cudaStream_t stream) {
  queue_zeros(product.weights, product.bytes(), stream);
  launch(PackKernel{packing, product, padded_width(product.inputs), product.terms()},
         ceil_div(product.outputs, PackKernel::kWarps), 0, stream);
}

}  // namespace cuinfer
