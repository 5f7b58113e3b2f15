// Finds preambles: first by their repetition, then by their known shape.
//
// Both steps look for a preamble's end, which is what times the symbols, so that they need not know
// its length.
#pragma once

#include <array>
#include <map>
#include <optional>

#include "burst.h"

namespace xrpose {

// How many periods a preamble may end before and after the place where its repetition peaks, and
// how many periods after that place it takes to tell.
constexpr int kEarlier = 3, kLater = 2, kDelay = 6;

struct Repetition {
  int periods;
  std::complex<double> turn;  // Its angle is the carrier offset over a period.
  double share;               // Of the received power that repeats.
  double metric;              // Has a mean of about 1 in noise.
  double margin = 0;          // The metric over its threshold.
};

// Schmidl and Cox's detector, evaluated once a period. With P1(k) the correlation of period k with
// the one before, summed over antennas, its metric is |sum of P1 over the preamble|^2 / variance.
// Two things differ. P2, against the period two before, is added in phase, which gains 1 dB on many
// antennas. And the variance that the received energy implies is only a floor, since data is
// correlated between antennas: it is also measured, in the preamble and just after it.
//
// Its threshold is low, and leaves most of the deciding to the matcher.
class RepetitionDetector {
 public:
  RepetitionDetector(int period_length, int short_periods, int long_periods, int antennas);

  // Takes the next period, which begins two periods after `x`. Gives the repetition that ended
  // kDelay periods before the new period's end, if the metric peaked there.
  std::optional<Repetition> next(const Antennas& x);
  // Of the last period that it took, on all antennas and without DC.
  double energy() const { return energy_; }

 private:
  // Histories are rings that are stored twice over, so that any run in them is contiguous.
  static constexpr int kRing = 32;
  struct Period {
    std::complex<double> first, second;  // P1 and P2.
    double floor;                        // Their variance in white noise.
  };

  void correlate(const Antennas& x);
  Repetition measure(int periods, int last) const;
  template <class T>
  void store(std::vector<T>& ring, T value) {
    ring[newest_] = ring[newest_ + kRing] = value;
  }

  int length_, short_periods_, long_periods_, newest_ = 0;
  double strictness_;                        // Multiplies the thresholds.
  std::vector<std::array<Sample, 2>> sums_;  // Of each antenna's last period, and the one before.
  double energy_ = 0;                        // Of the last period.
  std::vector<Period> periods_;
  std::vector<double> margins_;  // The better of the two lengths' metrics over its threshold.
};

struct Carrier {
  double offset;  // Turns a sample, once a mirrored spectrum has been put right.
  bool mirrored;  // As when I and Q are swapped.
};

// A channel's impulse response, as far as it stands out of the noise.
struct Taps {
  int shift;                   // Of the first path against the periods that were looked at.
  std::vector<Sample> values;  // [antennas, period length], circular, with the first path at 0.
  std::vector<Sample> dc;
};

// The spectrum of the filter that turns a received period into taps.
std::vector<Sample> tap_filter(std::vector<Sample> period);

struct Preamble {
  int64_t end;  // The sample after its last, by the first path.
  int periods;
  double offset;       // Turns a sample.
  double correlation;  // With the preamble as `taps` would bring it, from 0 to 1.
  Taps taps;
};

// Times and tunes a preamble with a filter that is matched to all its paths on all antennas.
class Matcher {
 public:
  Matcher(const BurstFormat& longest, int short_periods);

  // How many periods before a repetition's end `x` must be. The result counts from there.
  int lead() const { return long_periods_ + kEarlier + 1; }
  // A repetition tells its offset only up to whole turns a period, and not its spectral sense.
  // These are the carriers that fit its shape. Those that are tracked need less evidence.
  std::vector<Carrier> carriers(const Antennas& x, const Repetition& repetition) const;
  void track(int user, Carrier carrier);
  // The nominal carrier and those that are tracked, without any that is close to another.
  std::vector<Carrier> expected() const;
  // Of a repetition of so many periods. `x` must not be mirrored.
  std::optional<Preamble> refine(const Antennas& x, int repeated, double offset) const;
  // How many periods of `x` the two read.
  int span() const { return lead() + kDelay; }

 private:
  bool expects(Carrier carrier) const;
  // Where the periods begin that lie inside a preamble even if its repetition peaked one off.
  int core(int periods) const { return (lead() + 1 - periods) * length_; }
  // Adds each antenna's tuned periods to its row of `totals`. Returns the antennas' DC.
  std::vector<Sample> fold(const Antennas& x, int start, int count, double offset,
                           Sample* totals) const;
  std::optional<Taps> find_taps(const Antennas& x, int start, int periods, double offset) const;
  // Each period's normalised correlation with the preamble as `taps` would bring it.
  std::vector<Sample> match(const Antennas& x, int start, int periods, double offset,
                            const Taps& taps) const;

  int length_, short_periods_, long_periods_, prefix_;
  std::vector<Sample> spectrum_, filter_;  // Of a period, and of the filter that finds taps.
  Fft fft_;
  std::map<int, Carrier> tracked_;
};

}  // namespace xrpose
