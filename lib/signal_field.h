// Reads a burst's format and user from its first pilot symbol. See
// python/xrpose/phy/signal_field.py.
#pragma once

#include "samples.h"

namespace xrpose {

struct Signal {
  int user, code;
  float metric;  // Has a mean of 1 in noise.
};

// The pilots are multiplied by W[user] + j W[user xor code], with W the Walsh functions. Users
// beyond their number start again, with the chips in another order.
struct SignalField {
  int symbol;
  std::vector<Sample> pilots;           // In the FFT's order, as the chips are.
  std::vector<std::vector<int>> chips;  // For each order, the chip on each subcarrier.
  std::vector<int> codes;               // Those in use. Only user 0 has code 0.

  // Up to `most` signals in the symbol's subcarriers, whose phase may be off by any constant, the
  // likeliest first. None has a metric below `threshold`, or far below the first's.
  std::vector<Signal> read(const Sample* combined, float threshold, size_t most) const;
  // With DC in the middle.
  std::vector<Sample> pilots_of(Signal signal) const;
};

}  // namespace xrpose
