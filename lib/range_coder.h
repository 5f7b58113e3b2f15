// A range coder for small signed integers. docs/codec.md defines it and its distributions.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdlib>

namespace xrpose {

constexpr int kLargestResidual = 1023;

// Of a residual k: P(|k| > x) is about 1 / (1 + v + v²)², with v = 32 x / scale.
class Distribution {
 public:
  static constexpr uint32_t kTotal = 1 << 20;

  // The scale is limited, and cut to its two leading bits.
  static const Distribution& with_scale(int64_t scale);

  // How many of kTotal counts belong to residuals of `magnitude` or more, of one sign. For 0 that
  // includes all of zero's.
  uint32_t tail(int magnitude) const { return tails_[magnitude]; }

  // The largest magnitude whose tail exceeds `count`, which is below kTotal / 2.
  int magnitude_at(uint32_t count) const {
    int magnitude = guesses_[count >> kGuessShift];
    while (count < tails_[magnitude + 1]) magnitude++;
    return magnitude;
  }

 private:
  static constexpr int kGuessShift = 10, kLeastOctave = 2, kScales = 24;
  static const std::array<Distribution, kScales> all_;
  static std::array<Distribution, kScales> tabulate();

  std::array<uint32_t, kLargestResidual + 2> tails_;
  std::array<uint16_t, (kTotal / 2 >> kGuessShift)> guesses_;
};

inline const Distribution& Distribution::with_scale(int64_t scale) {
  const uint32_t limited =
      std::clamp<int64_t>(scale, 1 << kLeastOctave, (1 << (kLeastOctave + kScales / 2)) - 1);
  const int octave = 31 - __builtin_clz(limited);
  return all_[2 * (octave - kLeastOctave) + (limited >> (octave - 1) & 1)];
}

// Bits in words, the first most significant. Those past the end read as zeros.
class BitString {
 public:
  static constexpr int kMostBits = 1024;

  BitString() = default;
  // To and from bytes of 0 or 1. Their count is a multiple of 8, up to kMostBits.
  BitString(const uint8_t* bits, int count);
  void unpack(int count, uint8_t* bits) const;

  // The 32 bits from `position` on.
  uint32_t at(int position) const {
    const int word = std::min(position, kMostBits) / 32;
    return (words_[word] << 32 | words_[word + 1]) >> (32 - position % 32);
  }

  // Adds to the 32 bits from `position` on. Carries wait in each word's upper half for `carry`.
  void add(int position, uint32_t value) {
    const int word = std::min(position, kMostBits) / 32;
    const uint64_t both = uint64_t(value) << (32 - position % 32);
    words_[word] += both >> 32, words_[word + 1] += uint32_t(both);
  }

  void carry() {
    for (int word = words_.size() - 1; word > 0; word--) {
      words_[word - 1] += words_[word] >> 32, words_[word] = uint32_t(words_[word]);
    }
  }

 private:
  std::array<uint64_t, kMostBits / 32 + 2> words_{};
};

// Writes plain fields and range-coded runs. It counts, but drops, what a BitString cannot hold.
class RangeEncoder {
 public:
  // Outside a run.
  void put_field(uint32_t value, int width) {
    bits_.add(length_, value << (32 - width));
    length_ += width;
  }

  void put_uniform(int value, int largest) {
    narrow(range_ / (2 * largest + 1), value + largest, 1);
  }

  void put(int residual, const Distribution& distribution) {
    const int magnitude = std::abs(residual);
    const uint32_t outer = distribution.tail(magnitude + 1), inner = distribution.tail(magnitude);
    narrow(range_ / Distribution::kTotal, residual > 0 ? Distribution::kTotal - inner : outer,
           inner - outer);
  }

  // Two bits more name a point that lies in the range whatever follows them.
  void end_run() {
    constexpr uint32_t kRest = (1 << 30) - 1;
    bits_.carry();
    bits_.add(length_, -bits_.at(length_) & kRest);
    bits_.carry();
    length_ += 2, range_ = UINT32_MAX;
  }

  int length() const { return length_; }
  const BitString& bits() const { return bits_; }

 private:
  void narrow(uint32_t unit, uint32_t start, uint32_t size) {
    bits_.add(length_, unit * start);
    const int shift = __builtin_clz(unit * size);
    range_ = unit * size << shift, length_ += shift;
  }

  BitString bits_;
  int length_ = 0;
  uint32_t range_ = UINT32_MAX;
};

// Reads what a RangeEncoder wrote, and makes values within their limits of any other bits.
class RangeDecoder {
 public:
  RangeDecoder(const uint8_t* bits, int count) : bits_(bits, count) {}

  // Outside a run.
  uint32_t take_field(int width) {
    position_ += width;
    return bits_.at(position_ - width) >> (32 - width);
  }
  void skip(int count) { position_ += count; }

  void start_run() { offset_ = bits_.at(position_), range_ = UINT32_MAX; }
  void end_run() { position_ += 2; }

  int take_uniform(int largest) {
    const uint32_t unit = range_ / (2 * largest + 1);
    const int start = std::min<uint32_t>(offset_ / unit, 2 * largest);
    narrow(unit, start, 1);
    return start - largest;
  }

  int take(const Distribution& distribution) {
    constexpr uint32_t kTotal = Distribution::kTotal;
    const uint32_t unit = range_ / kTotal, count = std::min(offset_ / unit, kTotal - 1);
    // All ones in the upper half, which mirrors the lower. A branch would be a coin toss.
    const uint32_t upper = -(count / (kTotal / 2));
    const int magnitude = distribution.magnitude_at((count ^ upper) % kTotal);
    const uint32_t outer = distribution.tail(magnitude + 1), inner = distribution.tail(magnitude);
    narrow(unit, outer + (upper & (kTotal - inner - outer)), inner - outer);
    return (magnitude ^ ~upper) - ~upper;
  }

 private:
  void narrow(uint32_t unit, uint32_t start, uint32_t size) {
    const int shift = __builtin_clz(unit * size);
    offset_ = (uint64_t(offset_ - unit * start) << 32 | bits_.at(position_ + 32)) << shift >> 32;
    range_ = unit * size << shift, position_ += shift;
  }

  BitString bits_;
  int position_ = 0;
  uint32_t offset_ = 0, range_ = UINT32_MAX;  // The offset is the bits' value above the low end.
};

}  // namespace xrpose
