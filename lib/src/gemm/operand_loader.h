// Brings slices of an operand into shared memory, k-major whatever its layout in global memory.
#pragma once

#include "device/packet.h"
#include "gemm/gemm.h"

namespace cuinfer {

// A slice is kLines lines of 64 bytes along k. The 16 spare bytes keep ldmatrix free of bank
// conflicts.
constexpr int kSliceBytes = 64;
constexpr int kSlicePitch = 80;

enum class LoadPath : uint8_t { copy, transpose, elements };

inline LoadPath load_path(const GemmOperand& operand, Type type) {
  if (operand.k_major) {
    return lines_aligned(operand, type, 16) ? LoadPath::copy : LoadPath::elements;
  }
  return lines_aligned(operand, type, 4) ? LoadPath::transpose : LoadPath::elements;
}

// For a k-major operand whose lines are aligned to 16 bytes. Bits is an unsigned type of the
// element's size. Past k it gives zeros, and past the last line that line again.
template <class Bits, int kLines, int kThreads>
class AlignedLoader {
 public:
  static constexpr int kDepth = kSliceBytes / sizeof(Bits);

  CUINFER_DEVICE AlignedLoader(const GemmOperand& operand, LoadPath /*path*/, int batch,
                               int first_line, int all_lines, int k)
      : k_(k) {
#pragma unroll
    for (int step = 0; step < kSteps; ++step) {
      const int line = first_line + least(own_line(step), all_lines - first_line - 1);
      lines_[step] = static_cast<const Bits*>(operand.data) +
                     (batch * operand.batch_stride + line * operand.stride);
    }
  }

  CUINFER_DEVICE void load_slice(int8_t* shared, int slice) const {
    const int piece = lane_index() % 4;
    const int first = slice * kDepth + piece * kPerPiece;
    const int left = k_ - first;
    const auto place = [&](int step) { return shared + own_line(step) * kSlicePitch + piece * 16; };
    if (left >= kPerPiece) {
#pragma unroll
      for (int step = 0; step < kSteps; ++step) {
        copy_async(place(step), lines_[step] + static_cast<uint32_t>(first));
      }
      return;
    }
#pragma unroll
    for (int step = 0; step < kSteps; ++step) {
      store(place(step), uint4{});
#pragma unroll 1
      for (int e = 0; e < left; ++e) {
        store(place(step) + e * sizeof(Bits), load<Bits>(lines_[step] + first + e));
      }
    }
  }

 private:
  static constexpr int kPerPiece = 16 / sizeof(Bits);
  static constexpr int kSteps = kLines * 4 / kThreads;
  static CUINFER_DEVICE int own_line(int step) {
    return step * kThreads / 4 + static_cast<int>(static_cast<unsigned>(thread_index()) / 4);
  }

  const Bits* lines_[kSteps];
  int k_;
};

// For any operand. Past k it gives zeros.
template <class Bits, int kLines, int kThreads>
class OperandLoader {
 public:
  static constexpr int kDepth = kSliceBytes / sizeof(Bits);

  CUINFER_DEVICE OperandLoader(const GemmOperand& operand, LoadPath path, int batch, int first_line,
                               int all_lines, int k)
      : line_stride_(operand.k_major ? operand.stride : 1),
        k_stride_(operand.k_major ? 1 : operand.stride),
        data_(static_cast<const Bits*>(operand.data) +
              (batch * operand.batch_stride + first_line * line_stride_)),
        lines_(all_lines - first_line),
        k_(k),
        path_(path) {}

  CUINFER_DEVICE void load_slice(int8_t* shared, int slice) const {
    const Bits* data = data_ + slice * kDepth * k_stride_;
    const int depth = k_ - slice * kDepth;
    if (path_ == LoadPath::copy) {
      const GemmOperand rest = {data, line_stride_, 0, true};
      AlignedLoader<Bits, kLines, kThreads>(rest, path_, 0, 0, lines_, depth).load_slice(shared, 0);
    } else if (path_ == LoadPath::transpose) {
      transpose(shared, data, depth);
    } else {
      by_elements(shared, data, depth);
    }
  }

 private:
  static constexpr int kPerWord = 4 / sizeof(Bits);
  static constexpr int kWords = kSliceBytes / 4;

  // Up to a word of elements, `stride` apart.
  static CUINFER_DEVICE uint32_t gather(const Bits* data, int64_t offset, int64_t stride,
                                        int count) {
    uint32_t word = 0;
#pragma unroll
    for (int e = 0; e < kPerWord; ++e) {
      if (e < count) {
        word |= uint32_t{load<Bits>(data + offset + e * stride)} << e * 8 * sizeof(Bits);
      }
    }
    return word;
  }

  // A thread turns squares of a word's width. Eight neighbours read 32 contiguous bytes.
  CUINFER_DEVICE void transpose(int8_t* shared, const Bits* data, int depth) const {
    constexpr int kSteps = kLines / kPerWord * kWords / kThreads;
    const int word = thread_index() / 8 % kWords;
    const auto first_line = [](int step) {
      return ((step * kThreads + thread_index()) / (8 * kWords) * 8 + thread_index() % 8) *
             kPerWord;
    };
    uint32_t squares[kSteps][kPerWord];
#pragma unroll
    for (int step = 0; step < kSteps; ++step) {
      const int line = first_line(step);
#pragma unroll
      for (int e = 0; e < kPerWord; ++e) {
        const int l = word * kPerWord + e;
        const int count = l < depth ? lines_ - line : 0;
        const int64_t offset = l * k_stride_ + line;
        squares[step][e] =
            count >= kPerWord ? load<uint32_t>(data + offset) : gather(data, offset, 1, count);
      }
    }
#pragma unroll
    for (int step = 0; step < kSteps; ++step) {
      uint32_t turned[kPerWord];
      transpose_words(squares[step], turned);
#pragma unroll
      for (int e = 0; e < kPerWord; ++e) {
        store(shared + (first_line(step) + e) * kSlicePitch + word * 4, turned[e]);
      }
    }
  }

  CUINFER_DEVICE void by_elements(int8_t* shared, const Bits* data, int depth) const {
#pragma unroll 2
    for (int index = thread_index(); index < kLines * kWords; index += kThreads) {
      const int line = k_stride_ == 1 ? index / kWords : index % kLines;
      const int word = k_stride_ == 1 ? index % kWords : index / kLines;
      const int l = word * kPerWord;
      store(shared + line * kSlicePitch + word * 4,
            gather(data, line * line_stride_ + l * k_stride_, k_stride_,
                   line < lines_ ? depth - l : 0));
    }
  }

  int64_t line_stride_;
  int64_t k_stride_;
  const Bits* data_;
  int lines_;
  int k_;
  LoadPath path_;
};

}  // namespace cuinfer
