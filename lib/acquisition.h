// Finds preambles: first by their repetition, then by their known shape.
#pragma once

#include <optional>

#include "burst.h"

namespace xrpose {

// How many periods a preamble may lie from where its repetition peaks.
constexpr int kSearch = 3;

// Schmidl and Cox's detector, evaluated once a period. With P(k) the correlation of period k with
// the next, summed over antennas, its metric is |sum of P over the preamble|^2 / variance of P.
// They divide by the received energy. The variance, measured in the preamble and in the data after
// it, also keeps a tone or a strong neighbour from setting the threshold.
class RepetitionDetector {
 public:
  RepetitionDetector(const BurstFormat& format, int antennas);

  // Takes the next period, at `x`, and needs the one after it too. If the metric peaked `delay()`
  // periods ago, returns the carrier offset there in turns a sample.
  std::optional<double> next(const Antennas& x);
  int delay() const { return lags_ + kDataPeriods - 1 + kSearch; }

 private:
  static constexpr int kDataPeriods = 24;
  // Histories are rings that are stored twice over, so that any run in them is contiguous.
  static constexpr int kRing = 64;

  std::complex<double> correlate(const Antennas& x);
  std::complex<double> preamble_sum(int first) const;

  int length_, lags_, newest_ = 0;
  std::vector<Sample> sums_;  // Of each antenna's next period.
  std::vector<std::complex<double>> correlations_;
  std::vector<double> powers_, metrics_;
};

struct Preamble {
  int64_t start;  // The sample at which the first path brings it.
  double offset;  // Turns a sample.
};

// Times and tunes a preamble with a matched filter.
class Matcher {
 public:
  explicit Matcher(const BurstFormat& format);
  // `x` is kSearch periods before a repetition, and the result counts from there.
  std::optional<Preamble> refine(const Antennas& x, double offset) const;

 private:
  int periods_, longest_echo_;
  std::vector<Sample> period_, filter_;  // The filter is a spectrum.
  Fft fft_;
};

}  // namespace xrpose
