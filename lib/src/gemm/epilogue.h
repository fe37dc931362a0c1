// From sums to stored results, for every type and option.
#pragma once

#include "device/activate.h"
#include "device/quantize.h"
#include "gemm/gemm.h"

namespace cuinfer {

// Alpha and beta, wherever they were given.
struct GemmFactors {
  float alpha;
  float beta;
  float output_scale = 1;
  bool in_integers = false;  // the result is integer_alpha * sum + integer_beta * c, wrapping
  uint32_t integer_alpha = 1;
  uint32_t integer_beta = 0;

  CUINFER_DEVICE explicit GemmFactors(const GemmEpilogue& epilogue) {
    const GemmScalars& scalars = epilogue.scalars;
    const bool half = scalars.type == Type::f16;
    const auto bits = [&](const void* device, uint32_t host) -> uint32_t {
      if (!device) return host;
      return half ? load<uint16_t>(device) : load<uint32_t>(device);
    };
    const auto value = [&](uint32_t word) {
      return half ? static_cast<float>(__half(__half_raw{static_cast<uint16_t>(word)}))
                  : float_of(word);
    };
    const uint32_t alpha_bits = bits(scalars.device_alpha, scalars.alpha);
    const uint32_t beta_bits = bits(scalars.device_beta, scalars.beta);
    alpha = value(alpha_bits);
    beta = value(beta_bits);
    if (scalars.type == Type::i32) {
      in_integers = true;
      integer_alpha = alpha_bits;
      integer_beta = beta_bits;
    } else if (epilogue.beta_scales_output) {
      output_scale = beta == 0 ? 1 : beta;
      beta = 0;
    } else if (epilogue.type == Type::i32 && !epilogue.bias &&
               epilogue.activation == Activation::none) {
      in_integers = alpha == 1 && (beta == 0 || beta == 1);
      integer_beta = beta == 1;
    }
  }
};

// Finishes runs of four results that are neighbours along i.
class EpilogueWriter {
 public:
  static constexpr int kRun = 4;

  CUINFER_DEVICE EpilogueWriter(const GemmProblem& problem, int batch)
      : epilogue_(problem.epilogue),
        factors_(epilogue_),
        m_(problem.m),
        batch_start_(batch * epilogue_.batch_stride) {
    const int bytes = size_of(epilogue_.type);
    const uintptr_t address_bits =
        reinterpret_cast<uintptr_t>(epilogue_.c) | (epilogue_.j_stride | batch_start_) * bytes;
    aligned_ = epilogue_.i_stride == 1 && (address_bits & (kRun * bytes - 1)) == 0;
  }

  struct Bias {
    float values[kRun] = {};
  };

  // A thread that keeps its i for many j reads this once.
  CUINFER_DEVICE Bias bias_at(int i) const {
    Bias bias;
    if (!epilogue_.bias) return bias;
    with_float_type(epilogue_.bias_type, [&](auto type) {
#pragma unroll
      for (int e = 0; e < kRun; ++e) {
        if (e < m_ - i) bias.values[e] = Packet<decltype(type), 1>::read(epilogue_.bias, i + e)[0];
      }
    });
    return bias;
  }

  // Whether one access moves the run at i.
  CUINFER_DEVICE bool is_whole(int i) const { return aligned_ && m_ - i >= kRun; }

  // The runs at i of rows j, j + j_step and so on, which must all be below n. i is a multiple of 4
  // below m, and Sum is int32_t or float. Several rows share the cost of the choices among types
  // and options, but their runs must be whole.
  template <class Sum, int kRows>
  CUINFER_DEVICE void finish(const Packet<Sum, kRun> (&sums)[kRows], const Bias& bias, int i, int j,
                             int j_step = 1) const {
    const int64_t first = batch_start_ + i * epilogue_.i_stride + j * epilogue_.j_stride;
    const auto each_row = [&](auto visit) {
#pragma unroll
      for (int row = 0; row < kRows; ++row) {
        visit(row, Place{first + row * j_step * epilogue_.j_stride, least(m_ - i, kRun),
                         kRows > 1 || is_whole(i)});
      }
    };
    if constexpr (std::is_integral_v<Sum>) {
      if (factors_.in_integers) {
        return each_row([&](int row, const Place& place) { finish_in_integers(sums[row], place); });
      }
    }
    float values[kRows * kRun];
#pragma unroll
    for (int e = 0; e < kRows * kRun; ++e) values[e] = factors_.alpha * sums[e / kRun][e % kRun];
    if (factors_.beta != 0) {
      with_result_type<Sum>([&](auto type) {
        each_row([&](int row, const Place& place) {
          const auto old = read<decltype(type)>(place);
#pragma unroll
          for (int e = 0; e < kRun; ++e) {
            values[row * kRun + e] = fmaf(factors_.beta, old[e], values[row * kRun + e]);
          }
        });
      });
    }
#pragma unroll
    for (int e = 0; e < kRows * kRun; ++e) values[e] += bias.values[e % kRun];

    if (std::is_integral_v<Sum> && epilogue_.type == Type::i8) {
      activate<Precision::coarse>(epilogue_.activation, values);
    } else {
      activate<Precision::fine>(epilogue_.activation, values);
    }
    with_result_type<Sum>([&](auto type) {
      each_row([&](int row, const Place& place) {
        const float* own = values + row * kRun;
        const float run[kRun] = {own[0], own[1], own[2], own[3]};
        if constexpr (std::is_same_v<decltype(type), int8_t>) {
          write(quantized(run, factors_.output_scale), place);
        } else {
          write(rounded<decltype(type)>(run), place);
        }
      });
    });
  }

 private:
  struct Place {
    int64_t offset;
    int count;
    bool whole;
  };

  template <class Sum, class Visit>
  CUINFER_DEVICE void with_result_type(Visit visit) const {
    if constexpr (std::is_integral_v<Sum>) {
      if (epilogue_.type == Type::i8) return visit(int8_t{});
      if (epilogue_.type == Type::i32) return visit(int32_t{});
    }
    with_float_type(epilogue_.type, visit);
  }

  template <class T>
  CUINFER_DEVICE Packet<T, kRun> read(const Place& place) const {
    if (place.whole) return Packet<T, kRun>::read(epilogue_.c, place.offset);
    Packet<T, kRun> packet = {};
#pragma unroll
    for (int e = 0; e < kRun; ++e) {
      if (e < place.count) {
        packet.set(
            e, load<T>(static_cast<const T*>(epilogue_.c) + place.offset + e * epilogue_.i_stride));
      }
    }
    return packet;
  }

  template <class T>
  CUINFER_DEVICE void write(const Packet<T, kRun>& packet, const Place& place) const {
    if (place.whole) return packet.write(epilogue_.c, place.offset);
#pragma unroll
    for (int e = 0; e < kRun; ++e) {
      if (e < place.count) {
        store(static_cast<T*>(epilogue_.c) + place.offset + e * epilogue_.i_stride,
              packet.element(e));
      }
    }
  }

  CUINFER_DEVICE void finish_in_integers(const Packet<int32_t, kRun>& sums,
                                         const Place& place) const {
    Packet<int32_t, kRun> results = {};
    if (factors_.integer_beta != 0) results = read<int32_t>(place);
#pragma unroll
    for (int e = 0; e < kRun; ++e) {
      results.units[e] = static_cast<int32_t>(factors_.integer_alpha * sums.units[e] +
                                              factors_.integer_beta * results.units[e]);
    }
    write(results, place);
  }

  const GemmEpilogue& epilogue_;
  GemmFactors factors_;
  int m_;
  int64_t batch_start_;
  bool aligned_;
};

// Finishes a tile of sums that lies in shared memory as [kRows along j][kColumns along i], in rows
// of kPitch. kMembers threads share the work, and this one is `member`.
template <int kRows, int kColumns, int kPitch, int kMembers, class Sum>
CUINFER_DEVICE void finish_tile(const GemmProblem& problem, const Sum* sums, int member, int batch,
                                int first_i, int first_j) {
  constexpr int kRunsAcross = kColumns / EpilogueWriter::kRun;
  static_assert(kMembers % kRunsAcross == 0, "a thread keeps its columns");
  const int column = member % kRunsAcross * EpilogueWriter::kRun;
  if (column >= problem.m - first_i) return;
  const EpilogueWriter writer(problem, batch);
  const auto bias = writer.bias_at(first_i + column);
  const int rows = least(kRows, problem.n - first_j);
  constexpr int kStep = kMembers / kRunsAcross;
  constexpr int kAtOnce = 4;
  const auto run_of = [&](int row) {
    return Packet<Sum, EpilogueWriter::kRun>::read(sums, row * kPitch + column);
  };
  const int i = first_i + column;
  int row = member / kRunsAcross;
#pragma unroll 1
  for (; writer.is_whole(i) && row + (kAtOnce - 1) * kStep < rows; row += kAtOnce * kStep) {
    const Packet<Sum, EpilogueWriter::kRun> runs[kAtOnce] = {
        run_of(row), run_of(row + kStep), run_of(row + 2 * kStep), run_of(row + 3 * kStep)};
    writer.finish(runs, bias, i, first_j + row, kStep);
  }
#pragma unroll 1
  for (; row < rows; row += kStep) writer.finish<Sum, 1>({run_of(row)}, bias, i, first_j + row);
}

}  // namespace cuinfer
