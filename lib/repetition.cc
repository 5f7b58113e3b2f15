#include <algorithm>

#include "acquisition.h"

namespace xrpose {
namespace {

// On many antennas. Noise passes them about once in 100 periods, and a long preamble at the code's
// limit scores about 12. A short one's variance is less certain.
constexpr double kLongThreshold = 3.2, kShortThreshold = 4.6;
// The correlations after a preamble's last that its metric waits for. The first may straddle its
// end, and is not used.
constexpr int kAhead = 3;
constexpr int kPeakRadius = kDelay - kAhead;

}  // namespace

RepetitionDetector::RepetitionDetector(int period_length, int short_periods, int long_periods,
                                       int antennas)
    : length_(period_length),
      short_periods_(short_periods),
      long_periods_(long_periods),
      // At the code's limit, fewer antennas each have a higher SNR, and the metric is higher.
      strictness_(1 + 2.0 / antennas),
      sums_(antennas),
      periods_(2 * kRing),
      margins_(2 * kRing) {}

// Without the periods' means, so that DC does not count as a repetition.
inline void RepetitionDetector::correlate(const Antennas& x) {
  Lanes re[2]{}, im[2]{}, squares{};
  Sample products_of_sums[2];
  float squared_sums = 0;
  const int count = length_ / 4;
  for (size_t a = 0; a < x.size(); a++) {
    // The processor does not foresee so many streams, and waited for memory most of the time.
    for (int i = 0; i < length_; i += 8) __builtin_prefetch(x[a] + 4 * length_ + i, 0, 2);
    const Lanes* next = reinterpret_cast<const Lanes*>(x[a]) + 2 * count;
    Lanes parts{};
    for (int i = 0; i < count; i++) {
      for (int lag : {0, 1}) {
        const Lanes earlier = next[i - (lag + 1) * count];
        re[lag] += earlier * next[i], im[lag] += earlier * SWAPPED(next[i]);
      }
      squares += next[i] * next[i], parts += next[i];
    }
    const Sample next_sum = added(parts);
    for (int lag : {0, 1}) products_of_sums[lag] += conj(sums_[a][lag]) * next_sum;
    squared_sums += norm(next_sum), sums_[a] = {next_sum, sums_[a][0]};
  }
  const auto correlation = [&](int lag) {
    return joined(re[lag], im[lag]) - products_of_sums[lag] / float(length_);
  };
  const double own = added(squares).real() + added(squares).imag() - squared_sums / length_;
  newest_ = (newest_ + 1) % kRing;
  store(periods_, Period{correlation(0), correlation(1), energy_ * own / (length_ * x.size())});
  energy_ = own;
}

inline Repetition RepetitionDetector::measure(int periods, int last) const {
  const int lags = periods - 1, start = last + 1 - lags;
  std::complex<double> first, second;
  double floor = 0;
  for (int k = start; k <= last; k++) first += periods_[k].first, floor += periods_[k].floor;
  if (!(norm(first) > strictness_ * floor)) return {periods, first, 0, 0};  // As it mostly is.
  double scatter = -norm(first) / lags;
  for (int k = start; k <= last + kAhead; k++)
    scatter += k == last + 1 ? 0 : norm(periods_[k].first);
  for (int k = start + 1; k <= last; k++) second += periods_[k].second;
  const double in_phase = (second * conj(first * first)).real() / norm(first);
  const double total = std::max(std::sqrt(norm(first)) + in_phase, 0.0);
  const double variance = std::max(floor / lags, scatter / (lags + kAhead - 2));
  const double share = std::sqrt(norm(first) / (lags * floor * length_ * sums_.size()));
  return {periods, first, share, total * total / (2 * lags - 1) / variance};
}

VECTORISED std::optional<Repetition> RepetitionDetector::next(const Antennas& x) {
  correlate(x);
  const int newest = newest_ + kRing;
  store(margins_, std::max(measure(long_periods_, newest - kAhead).metric / kLongThreshold,
                           measure(short_periods_, newest - kAhead).metric / kShortThreshold));
  const double* middle = &margins_[newest - kPeakRadius];
  if (!(*middle > strictness_) ||
      std::max_element(middle - kPeakRadius, middle + kPeakRadius + 1) != middle) {
    return std::nullopt;
  }
  const auto longer = measure(long_periods_, newest - kDelay);
  const auto shorter = measure(short_periods_, newest - kDelay);
  auto best = longer.metric / kLongThreshold > shorter.metric / kShortThreshold ? longer : shorter;
  best.margin = *middle / strictness_;
  return best;
}

}  // namespace xrpose
