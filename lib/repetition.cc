#include <algorithm>
#include <numeric>

#include "acquisition.h"

namespace xrpose {
namespace {

// Noise passes them about once in 300 periods. A long preamble at the code's limit on 16 antennas
// scores about 13. A short one's variance is less certain.
constexpr double kLongThreshold = 4.5, kShortThreshold = 7;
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
      sums_(antennas),
      correlations_(2 * kRing),
      floors_(2 * kRing),
      margins_(2 * kRing) {}

// Without the periods' means, so that DC does not count as a repetition.
inline void RepetitionDetector::correlate(const Antennas& x) {
  Lanes re{}, im{}, squares{};
  Sample product_of_sums;
  float squared_sums = 0;
  for (size_t a = 0; a < x.size(); a++) {
    // The processor does not foresee so many streams, and waited for memory most of the time.
    for (int i = 0; i < length_; i += 8) __builtin_prefetch(x[a] + 3 * length_ + i, 0, 2);
    const Lanes *last = reinterpret_cast<const Lanes*>(x[a]), *next = last + length_ / 4;
    Lanes parts{};
    for (int i = 0; i < length_ / 4; i++) {
      re += last[i] * next[i], im += last[i] * SWAPPED(next[i]);
      squares += next[i] * next[i], parts += next[i];
    }
    const Sample next_sum = added(parts);
    product_of_sums += conj(sums_[a]) * next_sum, squared_sums += norm(next_sum);
    sums_[a] = next_sum;
  }
  const Sample real = added(re), imag = added(im), power = added(squares);
  const Sample product(real.real() + real.imag(), imag.real() - imag.imag());
  const double energy = power.real() + power.imag() - squared_sums / length_;
  newest_ = (newest_ + 1) % kRing;
  store(correlations_, std::complex<double>(product - product_of_sums / float(length_)));
  store(floors_, energy_ * energy / (length_ * x.size()));
  energy_ = energy;
}

inline std::complex<double> RepetitionDetector::total(int periods, int last) const {
  return std::accumulate(&correlations_[last + 2 - periods], &correlations_[last] + 1,
                         std::complex<double>());
}

inline double RepetitionDetector::metric(int periods, int last) const {
  const int lags = periods - 1;
  const double coherent = norm(total(periods, last)) / lags;
  double floor = 0, scatter = -coherent;
  for (int k = last + 1 - lags; k <= last; k++) floor += floors_[k];
  if (!(coherent * lags > floor * kLongThreshold)) return 0;  // As it mostly is.
  for (int k = last + 1 - lags; k <= last + kAhead; k++) {
    if (k != last + 1) scatter += norm(correlations_[k]);
  }
  return coherent / std::max(floor / lags, scatter / (lags + kAhead - 2));
}

VECTORISED std::optional<Repetition> RepetitionDetector::next(const Antennas& x) {
  correlate(x);
  const int newest = newest_ + kRing, last = newest - kDelay;
  store(margins_, std::max(metric(long_periods_, newest - kAhead) / kLongThreshold,
                           metric(short_periods_, newest - kAhead) / kShortThreshold));
  const double* middle = &margins_[newest - kPeakRadius];
  if (!(*middle > 1) ||
      std::max_element(middle - kPeakRadius, middle + kPeakRadius + 1) != middle) {
    return std::nullopt;
  }
  const bool is_long = metric(long_periods_, last) / kLongThreshold >= *middle;
  const int periods = is_long ? long_periods_ : short_periods_;
  return Repetition{periods, arg(total(periods, last)) / kTurn / length_, metric(periods, last)};
}

}  // namespace xrpose
