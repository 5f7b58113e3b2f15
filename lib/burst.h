// A burst's layout, and its modulator. python/xrpose/phy/numerology.py gives the sizes.
#pragma once

#include "fft.h"

namespace xrpose {

// The FFT's window ends this early, so that a first path's leading edge stays out of it.
constexpr int kEarly = 2;

struct BurstFormat {
  int subcarriers, used_subcarriers, symbols, prefix, periods, length;
  float amplitude;
  // One period of the preamble as it is sent, and tapered in frequency.
  std::vector<Sample> period, tapered_period;
  Fft fft{subcarriers};

  int period_length() const { return period.size(); }
  int preamble_length() const { return periods * period_length(); }
  int occupied_length() const { return preamble_length() + symbols * (prefix + subcarriers); }
  // The samples from a preamble's end that it takes to demodulate so many symbols.
  int samples_for(int count) const { return count * (prefix + subcarriers) - kEarly; }
  // The first sample after a symbol's prefix.
  int symbol_start(int symbol) const {
    return preamble_length() + symbol * (prefix + subcarriers) + prefix;
  }
};

// A slot [symbols, subcarriers], with DC in the middle, to `length` samples.
void modulate(const BurstFormat& format, const Sample* slot, Sample* burst);

}  // namespace xrpose
