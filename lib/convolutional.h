// A terminated convolutional code of rate 1/2 and constraint length 7.
#pragma once

#include <array>
#include <cstdint>

namespace xrpose {

class ConvolutionalCode {
 public:
  static constexpr int kMemory = 6, kStates = 1 << kMemory;

  // Each polynomial must tap both the newest bit (1) and the oldest (64).
  explicit ConvolutionalCode(std::array<int, 2> polynomials);

  // `count` bits to 2 (count + kMemory). A bit is a byte of 0 or 1.
  void encode(const uint8_t* bits, int count, uint8_t* code_word) const;
  // Soft-decision Viterbi decoding of LLRs at any scale. Positive means 1, and NaN unknown.
  void decode(const float* llr, int count, uint8_t* bits) const;

 private:
  std::array<int, 2> polynomials_;
  // For each code bit, +1 or -1 as it is set when a zero enters one of the lower states.
  std::array<std::array<int16_t, kStates / 2>, 2> signs_;
};

}  // namespace xrpose
