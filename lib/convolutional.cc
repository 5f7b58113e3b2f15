#include "convolutional.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "samples.h"

namespace xrpose {
namespace {

// Path metrics wrap around in 16 bits, as -fwrapv allows, and are compared by their difference.
// These keep every difference below 2^15.
constexpr float kMeanSoftValue = 64, kLargestSoftValue = 511;
constexpr int16_t kUnreachable = -14000;

#ifdef __clang__
#define SHUFFLED(a, b, ...) __builtin_shufflevector(a, b, __VA_ARGS__)
#else
#define SHUFFLED(a, b, ...) __builtin_shuffle(a, b, decltype(a){__VA_ARGS__})
#endif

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
  // A vector holds the metrics of 16 states. States i and i + 32 lead to 2 i and 2 i + 1.
  typedef int16_t States __attribute__((vector_size(32), aligned(2), may_alias));
  const States *first_signs = reinterpret_cast<const States*>(signs_[0].data()),
               *second_signs = reinterpret_cast<const States*>(signs_[1].data());
  // For each step and pair of states, bit b is set where the survivor on input b was the upper.
  thread_local std::vector<int16_t> buffer;
  buffer.resize(steps * kHalf);
  int16_t* from_upper = buffer.data();
  States metrics[4], next[4];
  for (States& each : metrics) each = States{} + kUnreachable;
  metrics[0][0] = 0;
  for (int step = 0; step < steps; step++) {
    for (int i : {0, 1}) {
      const States branch = first_signs[i] * soft[2 * step] + second_signs[i] * soft[2 * step + 1];
      const States lower0 = metrics[i] + branch, upper0 = metrics[i + 2] - branch;
      const States lower1 = metrics[i] - branch, upper1 = metrics[i + 2] + branch;
      const States take0 = upper0 - lower0 > 0, take1 = upper1 - lower1 > 0;
      const States zero = (upper0 & take0) | (lower0 & ~take0);
      const States one = (upper1 & take1) | (lower1 & ~take1);
      next[2 * i] = SHUFFLED(zero, one, 0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
      next[2 * i + 1] =
          SHUFFLED(zero, one, 8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29, 14, 30, 15, 31);
      reinterpret_cast<States*>(from_upper + step * kHalf)[i] = (take0 & 1) | (take1 & 2);
    }
    for (int i : {0, 1, 2, 3}) metrics[i] = next[i];
  }
  for (int step = steps - 1, state = 0; step >= 0; step--) {
    const int bit = state & 1, pair = state >> 1;
    if (step < count) bits[step] = bit;
    state = pair + kHalf * (from_upper[step * kHalf + pair] >> bit & 1);
  }
}

}  // namespace xrpose
