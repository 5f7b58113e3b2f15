// From a stream of samples on each antenna to the slot in each burst.
#pragma once

#include <deque>
#include <functional>

#include "acquisition.h"

namespace xrpose {

class Synchronizer {
 public:
  Synchronizer(const BurstFormat& format, int antennas);

  struct Burst {
    int64_t start;
    double offset, noise;
  };
  // Takes `count` more samples, and returns the bursts that are now complete. For each it asks
  // `next_slot` for room, and writes the slot [antennas, symbols, subcarriers] there at unit signal
  // power, with DC in the middle.
  std::vector<Burst> push(const Antennas& streams, int64_t count,
                          const std::function<Sample*()>& next_slot);

  int antennas() const { return kept_.size(); }
  const BurstFormat& format() const { return format_; }
  int64_t repetitions = 0;

 private:
  // Points `x` at a sample, after which `reach_` can be read, or as many as have come.
  void seek(int64_t sample, Antennas& x) const;
  Burst demodulate(Preamble burst, Sample* slot) const;
  // Copies what later bursts may need of the fresh samples, which are read where they lie.
  void keep_tail();

  BurstFormat format_;
  RepetitionDetector detector_;
  Matcher matcher_;
  int needed_, reach_;
  // The end of earlier streams and the start of the fresh one, and where each begins.
  std::vector<std::vector<Sample>> kept_;
  Antennas fresh_;
  int64_t kept_start_, fresh_start_ = 0, end_ = 0, next_period_ = -2 * kSearch - 1;
  std::deque<Preamble> waiting_;
};

}  // namespace xrpose
