// Finds preambles: first by their repetition, then by their known shape.
// A place is the index of a period of 64 samples.
#pragma once

#include <optional>

#include "waveform.h"

namespace xrpose {

// How many places a preamble may lie from where its repetition peaks.
constexpr int kSearch = 3;
// How many correlations, from a place on, its score takes.
constexpr int kScored = kPeriods - 1 + 24;

// Over all antennas, the correlation of the period at `x` with the next, without their means.
std::complex<double> correlation(const Antennas& x);

struct Repetition {
  double score, offset;  // The offset is in turns a sample.
};
Repetition repetition(const std::complex<double>* correlations);

struct Preamble {
  int64_t start;  // The sample at which the first path brings it.
  double offset;
};

class Matcher {
 public:
  // One period as sent, and tapered in frequency to keep side lobes from passing for paths.
  Matcher(std::vector<Sample> period, const std::vector<Sample>& tapered);
  // `x` is kSearch places before a repetition, and the result counts from there.
  std::optional<Preamble> refine(const Antennas& x, double offset) const;

 private:
  std::vector<Sample> period_, tapered_twice_;
};

}  // namespace xrpose
