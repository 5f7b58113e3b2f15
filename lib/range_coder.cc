#include "range_coder.h"

#include <cstring>

namespace xrpose {

const std::array<Distribution, Distribution::kScales> Distribution::all_ = tabulate();

std::array<Distribution, Distribution::kScales> Distribution::tabulate() {
  std::array<Distribution, kScales> all{};
  for (int index = 0; index < kScales; index++) {
    auto& [tails, guesses] = all[index];
    const int64_t scale = (2 + index % 2) << (index / 2 + kLeastOctave - 1);
    for (int magnitude = 1; magnitude <= kLargestResidual; magnitude++) {
      const int64_t x = 32 * magnitude - 16;
      const int64_t root = (scale * scale << 16) / (scale * scale + scale * x + x * x);
      // The last terms leave every residual at least one count.
      tails[magnitude] = (511 * root * root >> 22) + kLargestResidual + 1 - magnitude;
    }
    tails[0] = kTotal - tails[1];
    for (int guess = guesses.size(), magnitude = 0; guess > 0; guess--) {
      while (tails[magnitude + 1] >= uint32_t(guess) << kGuessShift) magnitude++;
      guesses[guess - 1] = magnitude;
    }
  }
  return all;
}

// A product gathers the low bits of eight bytes into one byte, or spreads them out again.
static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__);
constexpr uint64_t kLowBits = 0x0101010101010101, kDiagonal = 0x8040201008040201;

BitString::BitString(const uint8_t* bits, int count) {
  for (int byte = 0; byte < count / 8; byte++) {
    uint64_t eight;
    std::memcpy(&eight, bits + 8 * byte, 8);
    words_[byte / 4] |= (eight & kLowBits) * kDiagonal >> 56 << (24 - 8 * (byte % 4));
  }
}

void BitString::unpack(int count, uint8_t* bits) const {
  for (int byte = 0; byte < count / 8; byte++) {
    const uint64_t eight = (at(8 * byte) >> 24) * kDiagonal >> 7 & kLowBits;
    std::memcpy(bits + 8 * byte, &eight, 8);
  }
}

}  // namespace xrpose
