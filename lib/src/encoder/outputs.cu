#include "encoder/outputs.h"

#include "encoder/state.h"

namespace cuinfer {
namespace {

// A warp for each token. Source::row(row) gives a function from a column to kCount elements.
template <class T, int kCount, class Source>
struct PaddingKernel {
  static constexpr int kThreads = 256;
  static constexpr int kBlocksPerMultiprocessor = 4;
  static constexpr int kWarps = kThreads / kWarpSize;
  static constexpr int kSpan = kWarpSize * kCount;
  static constexpr int kLoads = 3;  // spans in flight

  Source source;
  PaddedArray to;
  Divisor length;

  CUINFER_DEVICE void operator()() const {
    const int token = block_index() * kWarps + warp_index();
    const int sequence = length.divide(token);
    if (sequence >= to.count) return;
    const int row = to.rows.row(to.first + sequence, token - sequence * length.value());
    T* const out = static_cast<T*>(to.data) + int64_t{token} * to.elements;
    if (row < 0) {
      for (int column = lane_index() * kCount; column < to.elements; column += kSpan) {
        Packet<T, kCount>{}.write(out, column);
      }
      return;
    }
    const auto read = source.row(row);
    for (int first = lane_index() * kCount; first < to.elements; first += kLoads * kSpan) {
      Packet<T, kCount> packets[kLoads];
#pragma unroll
      for (int i = 0; i < kLoads; ++i)
        packets[i] = read(least(first + i * kSpan, to.elements - kCount));
#pragma unroll
      for (int i = 0; i < kLoads; ++i) {
        if (first + i * kSpan < to.elements) packets[i].write(out, first + i * kSpan);
      }
    }
  }
};

template <class T, int kCount = 1, class Source>
void write_padded(const Source& source, const PaddedArray& to, cudaStream_t stream) {
  using Kernel = PaddingKernel<T, kCount, Source>;
  launch(Kernel{source, to, Divisor(to.rows.length)},
         ceil_div(to.count * to.rows.length, Kernel::kWarps), 0, stream);
}

template <int kCount>
struct NormalizedSource {
  EncoderState state;
  const float* scale;
  const float* bias;

  CUINFER_DEVICE auto row(int row) const {
    return [this, row, normalizer = Normalizer::of(read_moments(state, row))](int column) {
      float values[kCount];
      read_floats<__half>(values, state.sums, state.sum_offset(row, column));
      const auto scales = Packet<float, kCount>::read(scale, column);
      const auto biases = Packet<float, kCount>::read(bias, column);
#pragma unroll
      for (int i = 0; i < kCount; ++i)
        values[i] = fmaf(normalizer(values[i]), scales[i], biases[i]);
      return rounded<__half>(values);
    };
  }
};

struct SumSource {
  EncoderState state;

  CUINFER_DEVICE auto row(int row) const {
    return [this, row](int column) {
      return Packet<uint16_t, 1>::read(state.sums, state.sum_offset(row, column));
    };
  }
};

struct MomentSource {
  EncoderState state;

  CUINFER_DEVICE auto row(int row) const {
    return [moments = read_moments(state, row)](int column) {
      return Packet<float, 1>{{column == 0 ? moments.mean : moments.inverse_deviation}};
    };
  }
};

template <class T>
struct RowSource {
  const void* data;
  int64_t pitch;

  CUINFER_DEVICE auto row(int row) const {
    return [this, row](int column) { return Packet<T, 1>::read(data, row * pitch + column); };
  }
};

}  // namespace

void write_hidden_states(const EncoderState& state, const float* scale, const float* bias,
                         const PaddedArray& to, cudaStream_t stream) {
  if (to.elements % kRunColumns == 0 && aligned({to.data}, kWidestAccess)) {
    return write_padded<__half, kRunColumns>(NormalizedSource<kRunColumns>{state, scale, bias}, to,
                                             stream);
  }
  write_padded<__half>(NormalizedSource<1>{state, scale, bias}, to, stream);
}

void copy_sums(const EncoderState& state, const PaddedArray& to, cudaStream_t stream) {
  write_padded<uint16_t>(SumSource{state}, to, stream);
}

void copy_moments(const EncoderState& state, const PaddedArray& to, cudaStream_t stream) {
  write_padded<float>(MomentSource{state}, to, stream);
}

void copy_rows(const void* from, Type type, int pitch, const PaddedArray& to, cudaStream_t stream) {
  if (type == Type::i8) return write_padded<uint8_t>(RowSource<uint8_t>{from, pitch}, to, stream);
  write_padded<uint16_t>(RowSource<uint16_t>{from, pitch}, to, stream);
}

}  // namespace cuinfer
