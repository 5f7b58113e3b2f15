// What a receiver knows of all bursts, and how it reads one whose preamble has been found.
#pragma once

#include <functional>

#include "acquisition.h"
#include "signal_field.h"
#include "slot.h"

namespace xrpose {

struct Burst {
  int format;
  Signal signal;
  int64_t start;
  Carrier carrier;
  double noise;
  bool disturbed;
};

// Gives room for a slot of a format.
using NextSlot = std::function<Sample*(int)>;

struct BurstReader {
  // They differ only in their numbers of periods and symbols, and the first has the most of both.
  std::vector<BurstFormat> formats;
  SignalField signal_field;
  std::vector<int> index_of;  // Of each signal code's format.
  Rows basis;                 // As in Pilots.

  const BurstFormat& longest() const { return formats[0]; }
  const BurstFormat& format_of(Signal signal) const { return formats[index_of[signal.code]]; }
  int fewest_periods() const;
  // From a preamble's end to the end of the symbol that has the signal field.
  int until_signal() const { return longest().samples_for(signal_field.symbol + 1); }

  // `x` points at that symbol's last `subcarriers` samples, on the antennas that `taps` is for.
  std::vector<Signal> read_signals(const Antennas& x, double offset, const Taps& taps,
                                   float threshold, size_t most) const;
  // `x` points at the burst's start. See slot.h.
  Reception demodulate(const Antennas& x, Signal signal, double offset, std::optional<double> floor,
                       Sample* slot) const;
};

}  // namespace xrpose
