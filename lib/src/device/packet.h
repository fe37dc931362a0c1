// Runs of neighbouring elements that move in as few accesses as possible.
#pragma once

#include <type_traits>

#include "device/kernel.h"

namespace cuinfer {

constexpr int kWidestAccess = 16;  // bytes

// Byte `index` of `word` as 2^23 + byte. Subtracting 2^23 is quicker than a conversion instruction.
constexpr float kByteFloatBase = 8388608.0F;
CUINFER_DEVICE float offset_byte(uint32_t word, int index) {
  return float_of(pick_bytes(word, 0x4B000000, 0x7650 + index));
}

// out[i] holds element i of each of the words in[], which hold kCount elements apiece.
template <int kCount>
CUINFER_DEVICE void transpose_words(const uint32_t (&in)[kCount], uint32_t (&out)[kCount]) {
  if constexpr (kCount == 2) {
    out[0] = pick_bytes(in[0], in[1], 0x5410);
    out[1] = pick_bytes(in[0], in[1], 0x7632);
  } else {
    static_assert(kCount == 4);
    const uint32_t low01 = pick_bytes(in[0], in[1], 0x5140);
    const uint32_t low23 = pick_bytes(in[2], in[3], 0x5140);
    const uint32_t high01 = pick_bytes(in[0], in[1], 0x7362);
    const uint32_t high23 = pick_bytes(in[2], in[3], 0x7362);
    out[0] = pick_bytes(low01, low23, 0x5410);
    out[1] = pick_bytes(low01, low23, 0x7632);
    out[2] = pick_bytes(high01, high23, 0x5410);
    out[3] = pick_bytes(high01, high23, 0x7632);
  }
}

// A built-in type of this size, which the compiler moves with one instruction.
template <int kBytes>
using BitsOf = std::conditional_t<
    kBytes == 16, uint4,
    std::conditional_t<kBytes == 8, uint2,
                       std::conditional_t<kBytes == 4, uint32_t,
                                          std::conditional_t<kBytes == 2, uint16_t, uint8_t>>>>;

template <class To, class From>
CUINFER_DEVICE To same_bits(const From& from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  memcpy(static_cast<void*>(&to), static_cast<const void*>(&from), sizeof(To));
  return to;
}

// kCount elements, aligned to their total size or to 16 bytes.
template <class T, int kCount>
struct Packet {
  static constexpr int kBytes = kCount * static_cast<int>(sizeof(T));
  // Narrow elements are kept as words. Otherwise the compiler takes them apart straight after each
  // load, and so waits for it before it starts the next.
  static constexpr bool kInWords = sizeof(T) < 4 && kBytes >= 4;
  static constexpr int kPerWord = 4 / sizeof(T);
  using Unit = std::conditional_t<kInWords, uint32_t, T>;

  alignas(least(kBytes, kWidestAccess)) Unit units[kInWords ? kBytes / 4 : kCount];

  static CUINFER_DEVICE Packet read(const void* array, int64_t offset) {
    const T* first = static_cast<const T*>(array) + offset;
    if constexpr (kBytes <= kWidestAccess) {
      return same_bits<Packet>(load<BitsOf<kBytes>>(first));
    } else {
      return load<Packet>(first);
    }
  }

  CUINFER_DEVICE void write(void* array, int64_t offset) const {
    T* first = static_cast<T*>(array) + offset;
    if constexpr (kBytes <= kWidestAccess) {
      store(first, same_bits<BitsOf<kBytes>>(*this));
    } else {
      store(first, *this);
    }
  }

  CUINFER_DEVICE float operator[](int index) const {
    if constexpr (kInWords && std::is_same_v<T, int8_t>) {
      return offset_byte(units[index / 4] ^ 0x80808080, index % 4) - (kByteFloatBase + 128);
    } else if constexpr (kInWords && std::is_same_v<T, __nv_bfloat16>) {
      return float_of(index % 2 == 0 ? units[index / 2] << 16 : units[index / 2] & 0xFFFF0000);
    } else if constexpr (kInWords && std::is_same_v<T, __half>) {
      const auto pair = same_bits<__half2>(units[index / 2]);
      return index % 2 == 0 ? __low2float(pair) : __high2float(pair);
    } else {
      return static_cast<float>(element(index));
    }
  }

  CUINFER_DEVICE T element(int index) const {
    if constexpr (kInWords) {
      return same_bits<T>(static_cast<BitsOf<sizeof(T)>>(units[index / kPerWord] >> shift(index)));
    } else {
      return units[index];
    }
  }

  // The element must be zero so far.
  CUINFER_DEVICE void set(int index, T value) {
    if constexpr (kInWords) {
      units[index / kPerWord] |= uint32_t{same_bits<BitsOf<sizeof(T)>>(value)} << shift(index);
    } else {
      units[index] = value;
    }
  }

 private:
  static CUINFER_DEVICE int shift(int index) { return index % kPerWord * 32 / kPerWord; }
};

template <class T, int kCount>
CUINFER_DEVICE void read_floats(float (&values)[kCount], const void* array, int64_t offset) {
  const auto packet = Packet<T, kCount>::read(array, offset);
#pragma unroll
  for (int i = 0; i < kCount; ++i) values[i] = packet[i];
}

// For an optional array: null gives `fallback` throughout.
template <class T, int kCount>
CUINFER_DEVICE void read_floats_or(float fallback, float (&values)[kCount], const void* array,
                                   int64_t offset) {
  if (array != nullptr) return read_floats<T>(values, array, offset);
#pragma unroll
  for (int i = 0; i < kCount; ++i) values[i] = fallback;
}

// Rounds to nearest-even.
template <class T, int kCount>
CUINFER_DEVICE Packet<T, kCount> rounded(const float (&values)[kCount]) {
  Packet<T, kCount> packet;
#pragma unroll
  for (int i = 0; i < kCount; i += Packet<T, kCount>::kInWords ? 2 : 1) {
    if constexpr (std::is_same_v<T, int32_t>) {
      packet.units[i] = round_to_int(values[i]);
    } else if constexpr (Packet<T, kCount>::kInWords && std::is_same_v<T, __half>) {
      packet.units[i / 2] = same_bits<uint32_t>(__floats2half2_rn(values[i], values[i + 1]));
    } else if constexpr (Packet<T, kCount>::kInWords) {
      packet.units[i / 2] = same_bits<uint32_t>(__floats2bfloat162_rn(values[i], values[i + 1]));
    } else {
      packet.units[i] = static_cast<T>(values[i]);
    }
  }
  return packet;
}

template <class T, int kCount>
CUINFER_DEVICE void write_floats(const float (&values)[kCount], void* array, int64_t offset) {
  rounded<T>(values).write(array, offset);
}

// Calls visit(T{}) with the floating type that `type` names.
template <class Visit>
CUINFER_DEVICE void with_float_type(Type type, Visit visit) {
  if (type == Type::f16) {
    visit(__half{});
  } else if (type == Type::bf16) {
    visit(__nv_bfloat16{});
  } else {
    visit(float{});
  }
}

}  // namespace cuinfer
