// From a burst's samples to its slot.
#pragma once

#include <optional>

#include "burst.h"

namespace xrpose {

constexpr double kLeastSnr = 1e-3;

// A symbol whose values are known. Subcarriers are in order, with DC in the middle.
struct Pilots {
  int symbol;
  std::vector<Sample> values;
  const Rows& basis;  // Orthonormal, of the channels that fit the cyclic prefix.
};

struct Reception {
  double offset;
  double noise;  // Of an element of the slot, whose signal has unit power.
  double
      pilot_snr;  // The antennas' mean. Unlike the preamble, pilots never take a tone for signal.
  double least_noise;  // Of the samples, summed over antennas.
  bool disturbed = false;
};

// Writes the slot [antennas, symbols, subcarriers] of the burst that begins at `x`, with DC in the
// middle, unit signal power and white noise. `floor` is the noise that the air has at its quietest.
// Without it the burst is taken to lie under another, and `offset` for no more than a guess.
Reception demodulate(const BurstFormat& format, const Antennas& x, double offset,
                     const Pilots* pilots, std::optional<double> floor, Sample* slot);

}  // namespace xrpose
