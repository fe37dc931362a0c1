#include "bert/requantize.h"

#include "device/activate.h"
#include "device/quantize.h"

namespace cuinfer {
namespace {

// A thread keeps one run of kRun columns, and so its bias, for several rows. With runs of 16, a
// warp covers 4 rows by 128 columns, which is whole cache lines in every layout.
template <int kRun, bool kGelu>
struct RequantizeKernel {
  static constexpr int kThreads = 256;
  static constexpr int kBlocksPerMultiprocessor = 4;
  static constexpr int kRunsAcross = kRun == 1 ? 32 : 8;
  static constexpr int kRowsPerStep = kThreads / kRunsAcross;
  static constexpr int kSteps = 4;
  static constexpr int kTileRows = kRowsPerStep * kSteps;
  static constexpr int kTileColumns = kRunsAcross * kRun;

  RequantizeProblem problem;
  Divisor tiles_across_part;
  Divisor tiles_across;

  CUINFER_DEVICE void operator()() const {
    const int tile_row = tiles_across.divide(block_index());
    const int tile_column = block_index() - tile_row * tiles_across.value();
    const int part = tiles_across_part.divide(tile_column);
    const int column = (tile_column - part * tiles_across_part.value()) * kTileColumns +
                       thread_index() % kRunsAcross * kRun;
    const int first_row = tile_row * kTileRows + thread_index() / kRunsAcross;
    const int rows_left = problem.rows - first_row;
    if (column >= problem.width) return;

    const int input_column = part * problem.width + column;
    const int64_t input_offset = problem.input_layout.column_offset(input_column);
    Packet<int8_t, kRun> codes[kSteps] = {};
#pragma unroll
    for (int step = 0; step < kSteps; ++step) {
      if (step * kRowsPerStep >= rows_left) continue;
      const int row = first_row + step * kRowsPerStep;
      codes[step] = Packet<int8_t, kRun>::read(problem.input,
                                               input_offset + problem.input_layout.row_offset(row));
    }
    float bias[kRun];
    read_floats_or<__half>(0, bias, problem.bias, input_column);

    const int64_t output_offset = problem.output_layout.column_offset(column);
#pragma unroll
    for (int step = 0; step < kSteps; ++step) {
      if (step * kRowsPerStep >= rows_left) continue;
      float values[kRun];
#pragma unroll
      for (int i = 0; i < kRun; ++i) {
        values[i] = fmaf(problem.dequant_scale, codes[step][i], bias[i]);
        if constexpr (kGelu) values[i] = gelu<Precision::coarse>(values[i]);
      }
      const int row = first_row + step * kRowsPerStep;
      write_quantized(values, problem.quant_scale, problem.outputs[part],
                      output_offset + problem.output_layout.row_offset(row));
    }
  }
};

template <class Kernel>
void launch_tiles(const RequantizeProblem& problem, cudaStream_t stream) {
  const int across_part = ceil_div(problem.width, Kernel::kTileColumns);
  const int across = across_part * problem.parts;
  launch(Kernel{problem, Divisor(across_part), Divisor(across)},
         int64_t{across} * ceil_div(problem.rows, Kernel::kTileRows), 0, stream);
}

template <int kRun>
void requantize(const RequantizeProblem& problem, cudaStream_t stream) {
  if (problem.gelu) return launch_tiles<RequantizeKernel<kRun, true>>(problem, stream);
  launch_tiles<RequantizeKernel<kRun, false>>(problem, stream);
}

const char* vector_refusal(const RequantizeProblem& problem) {
  if (problem.width % 16 != 0 || !problem.input_layout.has_runs_of(16) ||
      !problem.output_layout.has_runs_of(16)) {
    return "a row or head width is not a multiple of 16";
  }
  if (!aligned(
          {problem.input, problem.bias, problem.outputs[0], problem.outputs[1], problem.outputs[2]},
          16)) {
    return "an array is not aligned to 16 bytes";
  }
  return nullptr;
}

}  // namespace

const Implementations<RequantizeProblem>& requantize_implementations() {
  static const Implementations<RequantizeProblem> list = {
      {"requantize_vector", requantize<16>, vector_refusal},
      {"requantize_general", requantize<1>},
  };
  return list;
}

}  // namespace cuinfer
