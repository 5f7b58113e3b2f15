// Learns what is on the air besides the bursts, and how to whiten it.
#pragma once

#include <deque>
#include <optional>

#include "acquisition.h"
#include "streams.h"

namespace xrpose {

// A burst that has been found.
struct Heard {
  int64_t start, preamble_end, signal_end, end;
  Carrier carrier;
  double noise = INFINITY;  // The least that was measured in it, in the raw stream.
  bool disturbed = false;
};

// The energy in each of the latest periods.
class Levels {
 public:
  explicit Levels(int periods) : ring_(size_t(2) << std::ilogb(periods), INFINITY) {}

  float& operator[](int64_t period) { return ring_[period & (ring_.size() - 1)]; }
  float operator[](int64_t period) const { return ring_[period & (ring_.size() - 1)]; }
  float mean(int64_t first, int periods) const {
    float total = 0;
    for (int i = 0; i < periods; i++) total += (*this)[first + i];
    return total / periods;
  }

 private:
  std::vector<float> ring_;
};

// Time is cut into epochs. In each, the loudest stretch that no burst explains is tested for
// whiteness. If it fails, and the present filter does not whiten it, a new filter is fitted to that
// epoch alone: a memory of where an interferer was would take up the antennas that now null it.
class Background {
 public:
  static constexpr int kEpochPeriods = 128;

  Background(const BurstFormat& longest, int antennas, int reach);

  // Examines the periods from `first` up to `last`. Returns whether `whitened` has a new filter.
  // With `broken`, some samples were not finite, which only a whitened stream can mend.
  bool examine(const RawStream& raw, int64_t first, int64_t last, const Levels& levels,
               const std::deque<Heard>& heard, bool broken);
  // Whether the interference does not pause.
  bool steady() const { return whitened && coloured_in_a_row_ >= std::min(examined_, 4); }

  std::optional<WhitenedStream> whitened;  // Nothing on clean air.

 private:
  // Samples that are free of bursts, and how much of each antenna's power is too little to matter.
  struct Stretch {
    Rows samples;
    std::vector<double> loading;
  };

  std::vector<int64_t> free_blocks(int64_t first, int64_t last, const Levels& levels,
                                   const std::deque<Heard>& heard) const;
  Stretch silence(const RawStream& raw, int64_t period) const;
  Stretch under_preamble(const RawStream& raw, const Heard& burst) const;
  void add(const Stretch& stretch, double weight, Covariance& covariance) const;
  bool is_white(const Stretch& stretch) const;
  bool is_whitened(const Stretch& stretch) const;

  int length_, burst_length_, antennas_, order_, reach_;
  // Counts of epochs.
  int examined_ = 0, skipped_ = 0, coloured_ = 0, coloured_in_a_row_ = 0, white_in_a_row_ = 0;
};

}  // namespace xrpose
