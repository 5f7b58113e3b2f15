// From a stream of samples on each antenna to the slot in each burst.
#pragma once

#include <deque>
#include <functional>

#include "acquisition.h"
#include "signal_field.h"

namespace xrpose {

class Synchronizer {
 public:
  // The formats differ only in their numbers of periods and symbols, and the first has the most of
  // both. `format_of` has the index of each signal code's format.
  Synchronizer(std::vector<BurstFormat> formats, SignalField signal_field,
               std::vector<int> format_of, int antennas);

  struct Burst {
    int format;
    Signal signal;
    int64_t start;
    double offset, noise;
  };
  // Takes `count` more samples, and returns the bursts that are now complete. For each it asks
  // `next_slot` for room, given the format, and writes the slot [antennas, symbols, subcarriers]
  // there at unit signal power, with DC in the middle.
  std::vector<Burst> push(const Antennas& streams, int64_t count,
                          const std::function<Sample*(int)>& next_slot);

  int antennas() const { return kept_.size(); }
  const std::vector<BurstFormat>& formats() const { return formats_; }
  // Those that were beyond doubt, or that led to a burst.
  int64_t repetitions = 0;

 private:
  struct Candidate {
    Preamble preamble;
    double metric;              // Of its repetition.
    std::vector<int> antennas;  // Those that `preamble` was found on.
    std::optional<Signal> signal;
  };

  // Points `x` at a sample, after which `reach_` can be read, or as many as have come.
  void seek(int64_t sample, Antennas& x) const;
  void search(int64_t period, Antennas& x);
  std::optional<Signal> read_signal(const Candidate& candidate) const;
  Burst demodulate(const Candidate& candidate, Sample* slot) const;
  // Copies what later bursts may need of the fresh samples, which are read where they lie.
  void keep_tail();

  std::vector<BurstFormat> formats_;
  SignalField signal_field_;
  std::vector<int> format_of_;
  RepetitionDetector detector_;
  Matcher matcher_;
  int reach_;
  // The end of earlier streams and the start of the fresh one, and where each begins.
  std::vector<std::vector<Sample>> kept_;
  Antennas fresh_;
  int64_t kept_start_, fresh_start_ = 0, end_ = 0, next_period_ = -1, last_preamble_end_;
  // The rest of the last burst, from when its length was known.
  int64_t busy_from_ = 0, busy_until_ = 0;
  std::deque<Candidate> waiting_;
};

}  // namespace xrpose
