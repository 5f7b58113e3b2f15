// What has lately been on the air: how loud it was, and which bursts explain that.
#pragma once

#include <deque>

#include "acquisition.h"

namespace xrpose {

constexpr int kBlockPeriods = 8;

// The mean power in each of the latest periods, summed over antennas. Infinite if unknown.
class Levels {
 public:
  explicit Levels(int periods) : ring_(size_t(2) << std::ilogb(periods), INFINITY) {}

  void set(int64_t period, float power) { ring_[period & (ring_.size() - 1)] = power; }
  float mean(int64_t first, int periods) const;
  // Whether a period from `first` up to `last` is far louder than both of its neighbours.
  bool has_click(int64_t first, int64_t last) const;
  // The least mean over a few periods, from `first` up to `last`.
  float quietest(int64_t first, int64_t last) const;

 private:
  float at(int64_t period) const { return ring_[period & (ring_.size() - 1)]; }

  std::vector<float> ring_;
};

// A burst that has been found. Its times are samples.
struct Heard {
  int64_t start, preamble_end, signal_end, end;
  Carrier carrier;
  double noise = INFINITY;  // The least that was measured in it, in the raw stream.
  bool disturbed = false;
};

// The first periods of those blocks from `first` up to `last` that no burst reaches, the loudest
// first. Around a disturbed burst there may be others that it hides.
std::vector<int64_t> free_blocks(const BurstFormat& longest, const std::deque<Heard>& heard,
                                 const Levels& levels, int64_t first, int64_t last);

}  // namespace xrpose
