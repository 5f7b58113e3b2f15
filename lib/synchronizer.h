// From a stream of samples on each antenna to the symbols of each burst in it.
#pragma once

#include <deque>

#include "acquisition.h"

namespace xrpose {

class Synchronizer {
 public:
  Synchronizer(int antennas, Matcher matcher);

  // Takes `count` more samples. Returns the bursts that are now complete, which `cut` can read
  // until the next call.
  std::vector<Preamble> push(const Antennas& streams, int64_t count);
  // Writes [antennas, 14, 128] windows whose FFTs are the slot at unit signal power, with DC in the
  // middle. Returns the noise power, and may correct the burst's offset.
  double cut(Preamble& burst, Sample* windows) const;

  int antennas() const { return samples_.size(); }
  int64_t repetitions = 0;

 private:
  Antennas at(int64_t sample) const;
  void examine(int64_t place);

  Matcher matcher_;
  std::vector<std::vector<Sample>> samples_;
  int64_t origin_, next_place_;  // The first sample kept, and the next place to correlate.
  std::vector<std::complex<double>> correlations_;
  std::deque<Repetition> recent_;
  std::deque<Preamble> waiting_;
};

}  // namespace xrpose
