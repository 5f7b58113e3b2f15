// Learns what is on the air besides the bursts, and how to whiten it.
#pragma once

#include <optional>

#include "activity.h"
#include "streams.h"

namespace xrpose {

// Time is cut into epochs. In each, the loudest stretch that no burst explains is tested for
// whiteness. If it fails, and the present filter does not whiten it, a new filter is fitted to that
// epoch alone: a memory of where an interferer was would take up the antennas that now null it.
class Background {
 public:
  static constexpr int kEpochPeriods = 128;

  Background(const BurstFormat& longest, int antennas, int reach);

  // Takes an epoch's free blocks and the bursts that begin in it. With `broken`, some of its
  // samples were clicks or not finite. Returns whether `whitened` has a new filter.
  bool examine(const RawStream& raw, const Levels& levels, const std::vector<int64_t>& blocks,
               std::vector<Heard> bursts, bool broken);
  // Whether the interference does not pause.
  bool steady() const { return whitened && coloured_in_a_row_ >= std::min(examined_, 4); }

  std::optional<WhitenedStream> whitened;  // Nothing on clean air.

 private:
  // Samples that are free of bursts, and how much of each antenna's power is too little to matter.
  struct Stretch {
    Rows samples;
    std::vector<double> loading;
  };

  Stretch silence(const RawStream& raw, int64_t period) const;
  Stretch under_preamble(const RawStream& raw, const Heard& burst) const;
  // Adds the tones that repeat with a preamble, and that its differences therefore lack.
  void restore_tones(const Rows& preamble, double offset, Rows& differences) const;
  void add(const Stretch& stretch, double weight, Covariance& covariance) const;
  bool is_white(const Stretch& stretch) const;
  bool is_whitened(const Stretch& stretch) const;

  int length_, antennas_, order_, reach_;
  double white_level_ = 0;  // Of the last stretch that was tested, if it was white.
  // Counts of epochs.
  int examined_ = 0, skipped_ = 0, untested_ = 0, coloured_ = 0, coloured_in_a_row_ = 0,
      white_in_a_row_ = 0;
};

}  // namespace xrpose
