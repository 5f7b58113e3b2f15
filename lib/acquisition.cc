#include "acquisition.h"

#include <algorithm>
#include <numeric>

namespace xrpose {
namespace {

// Noise and data pass it about once in 60,000 periods; a burst at the FEC's limit scores over 50.
constexpr double kThreshold = 14;
constexpr double kWeakestPath = 0.004;

inline double mean(const double* values, int count) {
  double sums[4] = {};
  int i = 0;
  for (; i + 4 <= count; i += 4) {
    for (int lane = 0; lane < 4; lane++) sums[lane] += values[i + lane];
  }
  return std::accumulate(values + i, values + count, sums[0] + sums[1] + sums[2] + sums[3]) / count;
}

// How many samples the first path leads the peak of a power delay profile by; nothing if even the
// peak may be noise.
std::optional<int> first_path_lead(const std::vector<double>& power, int peak, int longest,
                                   double antennas) {
  const int length = power.size();
  auto sorted = power;
  std::nth_element(sorted.begin(), sorted.begin() + length / 2, sorted.end());
  // Noise summed over more antennas scatters less.
  const double noise = sorted[length / 2] * (1 + 4 / std::sqrt(antennas) + 7 / antennas);
  for (int lead = longest; lead >= 0; lead--) {
    const double tap = power[(peak - lead + length) % length];
    if (tap > std::max(noise, kWeakestPath * power[peak])) return lead;
  }
  return std::nullopt;
}

// The `periods` matches in a row that add up best: their first, and their turns a period.
std::pair<int, double> best_run(const std::vector<Sample>& matches, int periods) {
  const auto total = [&](int at) {
    return std::accumulate(matches.begin() + at, matches.begin() + at + periods, Sample());
  };
  int first = 0;
  for (int at = 1; at + periods <= int(matches.size()); at++) {
    if (norm(total(at)) > norm(total(first))) first = at;
  }
  Sample moment;
  float spread = 0;
  for (int i = 0; i < periods; i++) {
    const float from_middle = i - (periods - 1) / 2.f;
    moment += matches[first + i] * from_middle, spread += from_middle * from_middle;
  }
  return {first, (moment / total(first)).imag() * periods / spread / kTurn};
}

}  // namespace

RepetitionDetector::RepetitionDetector(const BurstFormat& format, int antennas)
    : length_(format.period_length()),
      lags_(format.periods - 1),
      sums_(antennas),
      correlations_(2 * kRing),
      powers_(2 * kRing),
      metrics_(2 * kRing) {}

// Without the periods' means, so that DC does not count as a repetition.
inline std::complex<double> RepetitionDetector::correlate(const Antennas& x) {
  std::complex<double> total;
  for (size_t a = 0; a < x.size(); a++) {
    // The processor does not foresee so many streams, and waited for memory most of the time.
    for (int i = 0; i < length_; i += 8) __builtin_prefetch(x[a] + 3 * length_ + i, 0, 2);
    const Sample next = sum(x[a] + length_, length_);
    total += dot(x[a], x[a] + length_, length_) - conj(sums_[a]) * next / float(length_);
    sums_[a] = next;
  }
  return total;
}

inline std::complex<double> RepetitionDetector::preamble_sum(int first) const {
  return std::accumulate(&correlations_[first], &correlations_[first + lags_],
                         std::complex<double>());
}

VECTORISED std::optional<double> RepetitionDetector::next(const Antennas& x) {
  newest_ = (newest_ + 1) % kRing;
  const auto store = [this](auto& ring, auto value) {
    ring[newest_] = ring[newest_ + kRing] = value;
  };
  store(correlations_, correlate(x));
  store(powers_, norm(correlations_[newest_]));
  const int last = newest_ + kRing, first = last + 1 - lags_ - kDataPeriods;
  const double coherent = norm(preamble_sum(first)) / lags_;
  const double scatter = (lags_ * mean(&powers_[first], lags_) - coherent) / (lags_ - 1);
  // A preamble in a deep fade is far weaker than its burst's data, but not than the data next to
  // it.
  const double* data = &powers_[first + lags_];
  const double noise = std::min(mean(data, kDataPeriods), 2 * mean(data, lags_ + 1));
  store(metrics_, coherent / (std::max(noise, scatter) + 1e-300));
  const double* middle = &metrics_[last - kSearch];
  if (!(*middle > kThreshold) ||
      std::max_element(middle - kSearch, middle + kSearch + 1) != middle) {
    return std::nullopt;
  }
  return arg(preamble_sum(first - kSearch)) / kTurn / length_;
}

Matcher::Matcher(const BurstFormat& format)
    : periods_(format.periods),
      longest_echo_(format.prefix * 5 / 6),
      period_(format.period),
      filter_(format.tapered_period),
      fft_(format.period_length()) {
  fft_.forward(filter_.data(), 1);
  for (Sample& value : filter_) value = conj(value) / float(filter_.size());
}

VECTORISED std::optional<Preamble> Matcher::refine(const Antennas& x, double offset) const {
  const int length = period_.size(), antennas = x.size(), span = periods_ + 2 * kSearch;
  // The periods that lie inside the preamble even if the repetition peaked a period off.
  const int core_start = (kSearch + 1) * length, core_length = (periods_ - 2) * length;
  const auto turn = tuning(offset, span * length);
  std::vector<Sample> dc(antennas), taps(antennas * length), tuned(core_length);
  for (int a = 0; a < antennas; a++) {
    dc[a] = sum(x[a] + core_start, core_length) / float(core_length);
    tune(x[a] + core_start, dc[a], &turn[core_start], core_length, tuned.data());
    for (int at = 0; at < core_length; at += length) add(&tuned[at], length, &taps[a * length]);
  }
  fft_.forward(taps.data(), antennas);
  for (int a = 0; a < antennas; a++) {
    for (int i = 0; i < length; i++) taps[a * length + i] *= filter_[i];
  }
  fft_.inverse(taps.data(), antennas);
  std::vector<double> power(length);
  for (int a = 0; a < antennas; a++) {
    for (int i = 0; i < length; i++) power[i] += norm(std::complex<double>(taps[a * length + i]));
  }
  const int peak = std::max_element(power.begin(), power.end()) - power.begin();
  const auto lead = first_path_lead(power, peak, longest_echo_, antennas);
  if (!lead) return std::nullopt;

  // Along the strongest path's beam, the periods that match best are the preamble.
  std::vector<Sample> beam(span * length), matches(span);
  for (int a = 0; a < antennas; a++) {
    const Sample weight(conj(std::complex<double>(taps[a * length + peak])) / power[peak]);
    const Sample *samples = x[a] + peak, level = dc[a];
    for (size_t i = 0; i < beam.size(); i++) beam[i] += weight * (samples[i] - level);
  }
  for (int at = 0; at < span; at++) {
    tune(&beam[at * length], 0, &turn[at * length], length, tuned.data());
    const float size = std::sqrt(dot(tuned.data(), tuned.data(), length).real());
    matches[at] = dot(period_.data(), tuned.data(), length) / (size + 1e-30f);
  }
  const auto [first, turns] = best_run(matches, periods_);
  return Preamble{first * length + peak - *lead, offset + turns / length};
}

}  // namespace xrpose
