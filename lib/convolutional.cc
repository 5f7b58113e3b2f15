#include "convolutional.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "samples.h"

namespace xrpose {
namespace {

// Path metrics wrap around in 16 bits, and are compared by their difference. These keep every
// difference below 2^15.
constexpr float kMeanSoftValue = 64, kLargestSoftValue = 511;
constexpr int16_t kUnreachable = -14000;

inline std::vector<int16_t> soft_values(const float* llr, int count) {
  float sums[8] = {};
  for (int i = 0; i + 8 <= count; i += 8) {
    for (int lane = 0; lane < 8; lane++) sums[lane] += std::fabs(llr[i + lane]);
  }
  float total = 1e-20f;
  for (float sum : sums) total += sum;
  const float scale = kMeanSoftValue * count / total;
  std::vector<int16_t> soft(count);
  for (int i = 0; i < count; i++) {
    const float value = llr[i] * scale;
    // In this order the comparisons also turn NaN into a number, which then fails the CRC.
    soft[i] = std::max(-kLargestSoftValue, std::min(kLargestSoftValue, value));
  }
  return soft;
}

}  // namespace

ConvolutionalCode::ConvolutionalCode(std::array<int, 2> polynomials) : polynomials_(polynomials) {
  for (int output : {0, 1}) {
    for (int state = 0; state < kStates / 2; state++) {
      signs_[output][state] = __builtin_parity(2 * state & polynomials[output]) ? 1 : -1;
    }
  }
}

VECTORISED void ConvolutionalCode::encode(const uint8_t* bits, int count,
                                          uint8_t* code_word) const {
  std::vector<uint8_t> padded(count + 2 * kMemory);
  std::copy_n(bits, count, padded.begin() + kMemory);
  const auto [first_taps, second_taps] = polynomials_;
  for (int i = 0; i < count + kMemory; i++) {
    uint8_t first = 0, second = 0;
    for (int age = 0; age <= kMemory; age++) {
      first ^= padded[i + kMemory - age] & first_taps >> age & 1;
      second ^= padded[i + kMemory - age] & second_taps >> age & 1;
    }
    code_word[2 * i] = first, code_word[2 * i + 1] = second;
  }
}

VECTORISED void ConvolutionalCode::decode(const float* llr, int count, uint8_t* bits) const {
  constexpr int kHalf = kStates / 2;
  const int steps = count + kMemory;
  const auto soft = soft_values(llr, 2 * steps);
  const auto signs = signs_;
  // For each step, entering bit and pair of states: whether the survivor came from the upper one.
  thread_local std::vector<uint8_t> buffer;
  buffer.resize(steps * kStates);
  uint8_t* __restrict from_upper = buffer.data();
  int16_t metrics[kStates], next[kStates];
  std::fill_n(metrics, kStates, kUnreachable);
  metrics[0] = 0;
  for (int step = 0; step < steps; step++) {
    const int16_t first = soft[2 * step], second = soft[2 * step + 1];
    for (int i = 0; i < kHalf; i++) {
      const int16_t branch = signs[0][i] * first + signs[1][i] * second;
      const int16_t lower0 = metrics[i] + branch, upper0 = metrics[i + kHalf] - branch;
      const int16_t lower1 = metrics[i] - branch, upper1 = metrics[i + kHalf] + branch;
      const bool take0 = int16_t(upper0 - lower0) > 0, take1 = int16_t(upper1 - lower1) > 0;
      next[2 * i] = take0 ? upper0 : lower0, next[2 * i + 1] = take1 ? upper1 : lower1;
      from_upper[step * kStates + i] = take0, from_upper[step * kStates + kHalf + i] = take1;
    }
    std::copy_n(next, kStates, metrics);
  }
  for (int step = steps - 1, state = 0; step >= 0; step--) {
    const int bit = state & 1, pair = state >> 1;
    if (step < count) bits[step] = bit;
    state = pair + kHalf * from_upper[step * kStates + bit * kHalf + pair];
  }
}

}  // namespace xrpose
