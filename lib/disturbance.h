// Interference within one burst: another user, or a signal that came and went.
#pragma once

#include "slot.h"
#include "whitening.h"

namespace xrpose {

// Measures it wherever the burst can be taken out without decoding it: in what a channel within the
// prefix leaves of the pilots, and in what differs between a preamble's periods, or between a
// cyclic prefix and its copy.
class Disturbance {
 public:
  Disturbance(const BurstFormat& format, const Antennas& x, const std::vector<Sample>& dc,
              double offset, const Pilots& pilots, const Sample* slot);

  // At the pilots: summed over antennas, and their mean.
  double noise() const { return fit_.noise.power(); }
  double snr() const;
  // Whether the noise is above `floor` anywhere, or comes from a direction.
  bool is_present(double preamble_noise, double floor) const;
  Whitener whitener() const;
  // Whitens the antennas, turns down the symbols that are still drowned, and scales the signal to
  // unit power. Returns the antennas' mean SINR.
  double suppress(const Whitener& whitener, Sample* slot) const;

 private:
  struct PilotFit {
    Covariance noise;
    std::vector<double> signal;
    double total_signal;
  };

  PilotFit fit_pilots(const Sample* slot) const;

  const BurstFormat& format_;
  const Antennas& x_;
  const std::vector<Sample>& dc_;
  double offset_;
  const Pilots& pilots_;
  PilotFit fit_;
  Rows prefixes_;          // What differs between the end of each symbol's prefix and its copy.
  std::vector<bool> hit_;  // For each symbol, whether that is more than it was up to the pilots.
};

}  // namespace xrpose
