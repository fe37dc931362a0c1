#include "bert/requantize.h"

#include "device/quantize.h"

namespace cuinfer {
namespace {

// A thread keeps one run of kRun columns, and so its bias, for several rows. With runs of 16, a
// warp covers 4 rows by 128 columns, which is whole cache lines in every layout.
template <int kRun, class Level>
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
    const int own_column = (tile_column - part * tiles_across_part.value()) * kTileColumns +
                           thread_index() % kRunsAcross * kRun;
    const int first_row = tile_row * kTileRows + thread_index() / kRunsAcross;
    const int rows_left = problem.rows - first_row;
    const int column = least(own_column, problem.width - kRun);

    // All loads are in flight at once, since there is no branch between them and the compiler moves
    // none past the barrier. Places outside the matrix read its edge.
    const int input_column = part * problem.width + column;
    const int8_t* input = static_cast<const int8_t*>(problem.input) +
                          problem.input_layout.column_offset(input_column);
    Packet<int8_t, kRun> codes[kSteps];
#pragma unroll
    for (int step = 0; step < kSteps; ++step) {
      const int row = first_row + least(step * kRowsPerStep, rows_left - 1);
      codes[step] = Packet<int8_t, kRun>::read(input, problem.input_layout.row_offset(row));
    }
    sync_warp();
    if (own_column >= problem.width) return;
    float bias[kRun];
    read_floats_or<__half>(0, bias, problem.bias, input_column);

    const Level level{problem.quant_scale};
    int8_t* output =
        static_cast<int8_t*>(problem.outputs[part]) + problem.output_layout.column_offset(column);
#pragma unroll
    for (int step = 0; step < kSteps; ++step) {
      float values[kRun];
#pragma unroll
      for (int i = 0; i < kRun; ++i) {
        values[i] = fmaf(problem.dequant_scale, codes[step][i], bias[i]);
      }
      const auto results = quantized_by(level, values);
      if (step * kRowsPerStep >= rows_left) return;
      results.write(output, problem.output_layout.row_offset(first_row + step * kRowsPerStep));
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
  if (problem.gelu) return launch_tiles<RequantizeKernel<kRun, GeluQuantizer>>(problem, stream);
  launch_tiles<RequantizeKernel<kRun, Quantizer>>(problem, stream);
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
