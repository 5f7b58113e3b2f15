#include "acquisition.h"

#include <algorithm>
#include <array>
#include <numeric>

namespace xrpose {
namespace {

constexpr int kLags = kPeriods - 1;
constexpr int kSpan = kPeriods + 2 * kSearch + 1;
// The periods that lie inside the preamble even if the repetition peaked a place off.
constexpr int kCoreStart = (kSearch + 1) * kPeriod, kCoreLength = (kPeriods - 2) * kPeriod;
constexpr int kLongestEcho = 20;
constexpr double kWeakestPath = 0.004;

using Profile = std::array<double, kPeriod>;

// How many samples the first path leads the peak by; nothing if even the peak may be noise.
std::optional<int> first_path_lead(const Profile& power, int peak, double antennas) {
  Profile sorted = power;
  std::nth_element(sorted.begin(), sorted.begin() + kPeriod / 2, sorted.end());
  // Noise summed over more antennas scatters less.
  const double noise = sorted[kPeriod / 2] * (1 + 4 / std::sqrt(antennas) + 7 / antennas);
  for (int lead = kLongestEcho; lead >= 0; lead--) {
    const double tap = power[(peak - lead + kPeriod) % kPeriod];
    if (tap > std::max(noise, kWeakestPath * power[peak])) return lead;
  }
  return std::nullopt;
}

// The kPeriods matches in a row that add up best: their first, and their turns a period.
std::pair<int, double> best_run(const std::array<Sample, kSpan - 1>& matches) {
  int first = 0;
  for (int at = 1; at + kPeriods < kSpan; at++) {
    if (norm(sum(&matches[at], kPeriods)) > norm(sum(&matches[first], kPeriods))) first = at;
  }
  Sample moment;
  float spread = 0;
  for (int i = 0; i < kPeriods; i++) {
    moment += matches[first + i] * (i - kLags / 2.f);
    spread += (i - kLags / 2.f) * (i - kLags / 2.f);
  }
  return {first, (moment / sum(&matches[first], kPeriods)).imag() * kPeriods / spread / kTurn};
}

}  // namespace

VECTORISED std::complex<double> correlation(const Antennas& x) {
  std::complex<double> total;
  for (const Sample* at : x) {
    const Sample means = conj(sum(at, kPeriod)) * sum(at + kPeriod, kPeriod) / float(kPeriod);
    total += dot(at, at + kPeriod, kPeriod) - means;
  }
  return total;
}

// The correlation is scored against its own scatter, there and in the data that follows. So neither
// the level, nor a tone, nor a strong neighbour sets the threshold.
Repetition repetition(const std::complex<double>* correlations) {
  const auto mean_power = [correlations](int start, int count) {
    double total = 0;
    for (int i = start; i < start + count; i++) total += norm(correlations[i]);
    return total / count;
  };
  const auto total = std::accumulate(correlations, correlations + kLags, std::complex<double>());
  const double coherent = norm(total) / kLags;
  const double scatter = (kLags * mean_power(0, kLags) - coherent) / (kLags - 1);
  // A preamble in a deep fade is far weaker than its burst's data, but not than the data next to
  // it.
  const double data = std::min(mean_power(kLags, kScored - kLags), 2 * mean_power(kLags, kPeriods));
  const double score = coherent / (std::max(data, scatter) + 1e-300);
  return {score, score > 1 + kLags ? arg(total) / kTurn / kPeriod : 0};
}

Matcher::Matcher(std::vector<Sample> period, const std::vector<Sample>& tapered)
    : period_(std::move(period)), tapered_twice_(tapered) {
  tapered_twice_.insert(tapered_twice_.end(), tapered.begin(), tapered.end());
}

VECTORISED std::optional<Preamble> Matcher::refine(const Antennas& x, double offset) const {
  const auto turn = tuning(offset, kSpan * kPeriod);
  std::vector<Sample> dc(x.size()), taps(x.size() * kPeriod);
  std::array<Sample, kCoreLength> core;
  Profile power{};
  for (size_t a = 0; a < x.size(); a++) {
    dc[a] = sum(x[a] + kCoreStart, kCoreLength) / float(kCoreLength);
    tune(x[a] + kCoreStart, dc[a], &turn[kCoreStart], kCoreLength, core.data());
    for (int at = kPeriod; at < kCoreLength; at += kPeriod) {
      for (int i = 0; i < kPeriod; i++) core[i] += core[at + i];
    }
    for (int lag = 0; lag < kPeriod; lag++) {
      taps[a * kPeriod + lag] = dot(&tapered_twice_[kPeriod - lag], core.data(), kPeriod);
      power[lag] += norm(std::complex<double>(taps[a * kPeriod + lag]));
    }
  }
  const int peak = std::max_element(power.begin(), power.end()) - power.begin();
  const auto lead = first_path_lead(power, peak, x.size());
  if (!lead) return std::nullopt;

  // Along the strongest path's beam, the periods that match best are the preamble.
  std::array<Sample, (kSpan - 1) * kPeriod> beam{};
  for (size_t a = 0; a < x.size(); a++) {
    const Sample weight(conj(std::complex<double>(taps[a * kPeriod + peak])) / power[peak]);
    const Sample *samples = x[a] + peak, level = dc[a];
    for (size_t i = 0; i < beam.size(); i++) beam[i] += weight * (samples[i] - level);
  }
  std::array<Sample, kSpan - 1> matches;
  for (int at = 0; at < kSpan - 1; at++) {
    tune(&beam[at * kPeriod], 0, &turn[at * kPeriod], kPeriod, core.data());
    const float size = std::sqrt(dot(core.data(), core.data(), kPeriod).real());
    matches[at] = dot(period_.data(), core.data(), kPeriod) / (size + 1e-30f);
  }
  const auto [first, turns] = best_run(matches);
  return Preamble{first * kPeriod + peak - *lead, offset + turns / kPeriod};
}

}  // namespace xrpose
