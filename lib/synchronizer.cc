#include "synchronizer.h"

#include <algorithm>
#include <array>

namespace xrpose {
namespace {

// Noise and data pass it about once in 60,000 places; a burst at the FEC's limit scores over 50.
constexpr double kThreshold = 14;
// The FFT's window ends this early, so that a first path's leading edge stays out of it.
constexpr int kEarly = 2;
constexpr int kNeeded = kPreamble + kSymbols * kSymbol - kEarly;
constexpr int kKept = kNeeded + 16 * kPeriod;
// The preamble's periods that are free of the echoes of whatever came before.
constexpr int kSettled = kPeriods - 1, kSettledStart = 48;

constexpr int window(int symbol) { return kPreamble + symbol * kSymbol + kPrefix - kEarly; }

// The radio's DC offset, as the empty middle subcarrier shows it. The plain mean would take in
// signal, which a carrier offset moves onto DC. `untuned` is the conjugate of the tuning.
Sample dc_offset(const Sample* x, const std::vector<Sample>& untuned) {
  Sample total;
  const Sample first = sum(&untuned[0], kSubcarriers);
  for (int symbol = 0; symbol < kSymbols; symbol++) {
    const int at = window(symbol);
    total += first * untuned[at] * dot(&untuned[at], x + at, kSubcarriers);
  }
  return total / (kSymbols * norm(first) + 1e-3f);
}

// What the cyclic prefixes say is left of the carrier offset, if they leave no doubt. A channel
// that passes through a null during the preamble misleads it by a kilohertz or two.
double missed_offset(const Antennas& x, const std::vector<Sample>& dc, const Sample* turn) {
  constexpr int kCompared = 16;
  constexpr double kHarmless = 0.1;  // Radians a symbol, 480 Hz.
  std::array<Sample, kCompared> prefix, copy;
  std::complex<double> total;
  double power = 0;
  for (size_t a = 0; a < x.size(); a++) {
    for (int symbol = 0; symbol < kSymbols; symbol++) {
      const int at = window(symbol) - kCompared, later = at + kSubcarriers;
      tune(x[a] + at, dc[a], turn + at, kCompared, prefix.data());
      tune(x[a] + later, dc[a], turn + later, kCompared, copy.data());
      total += dot(prefix.data(), copy.data(), kCompared);
      power += dot(copy.data(), copy.data(), kCompared).real();
    }
  }
  const double variance = std::abs(power * power / norm(total) - 1) / (2 * kSymbols * kCompared);
  const double angle = arg(total);
  return std::abs(angle) > kHarmless + 4 * std::sqrt(variance) ? angle / kTurn / kSubcarriers : 0;
}

struct Powers {
  double signal, noise;
};

// What differs between the preamble's periods is noise.
Powers powers(const Sample* x, Sample dc, const Sample* turn) {
  std::array<Sample, kSettled * kPeriod> periods;
  std::array<Sample, kPeriod> common{};
  tune(x + kSettledStart, dc, turn + kSettledStart, periods.size(), periods.data());
  for (int at = 0; at < kSettled * kPeriod; at += kPeriod) {
    for (int i = 0; i < kPeriod; i++) common[i] += periods[at + i] * (1.f / kSettled);
  }
  const double all = dot(periods.data(), periods.data(), periods.size()).real() / periods.size();
  const double shared = dot(common.data(), common.data(), kPeriod).real() / kPeriod;
  const double noise = std::max(all - shared, 0.0) * kSettled / (kSettled - 1);
  return {(shared - noise / kSettled) * kSubcarriers / kUsedSubcarriers, noise};
}

}  // namespace

Synchronizer::Synchronizer(int antennas, Matcher matcher)
    : matcher_(std::move(matcher)),
      samples_(antennas, std::vector<Sample>(kKept)),
      origin_(-kKept),
      next_place_(-2 * kSearch - 1) {}

Antennas Synchronizer::at(int64_t sample) const {
  Antennas pointers;
  pointers.reserve(samples_.size());
  for (const auto& stream : samples_) pointers.push_back(&stream[sample - origin_]);
  return pointers;
}

std::vector<Preamble> Synchronizer::push(const Antennas& streams, int64_t count) {
  const int64_t held = samples_[0].size(), stale = held > 2 * kKept ? held - kKept : 0;
  for (size_t a = 0; a < samples_.size(); a++) {
    samples_[a].erase(samples_[a].begin(), samples_[a].begin() + stale);
    samples_[a].insert(samples_[a].end(), streams[a], streams[a] + count);
  }
  const int64_t end = origin_ + held + count;
  origin_ += stale;
  for (; (next_place_ + 2) * kPeriod <= end; next_place_++) examine(next_place_);
  std::vector<Preamble> complete;
  for (; !waiting_.empty() && waiting_[0].start + kNeeded <= end; waiting_.pop_front()) {
    complete.push_back(waiting_[0]);
  }
  return complete;
}

void Synchronizer::examine(int64_t place) {
  correlations_.push_back(correlation(at(place * kPeriod)));
  if (correlations_.size() < kScored) return;
  recent_.push_back(repetition(correlations_.data()));
  correlations_.erase(correlations_.begin());
  if (recent_.size() < 2 * kSearch + 1) return;
  const auto best = std::max_element(recent_.begin(), recent_.end(),
                                     [](auto& a, auto& b) { return a.score < b.score; });
  if (best - recent_.begin() == kSearch && best->score > kThreshold) {
    repetitions++;
    const int64_t first = (place - kScored + 1 - 2 * kSearch) * kPeriod;
    if (const auto found = matcher_.refine(at(first), best->offset)) {
      waiting_.push_back({first + found->start, found->offset});
    }
  }
  recent_.pop_front();
}

VECTORISED double Synchronizer::cut(Preamble& burst, Sample* windows) const {
  const Antennas x = at(burst.start);
  const auto untuned = tuning(-burst.offset, kNeeded);
  std::vector<Sample> dc;
  for (const Sample* samples : x) dc.push_back(dc_offset(samples, untuned));
  // Half a turn a sample more moves DC to the middle, and leaves the preamble periodic.
  auto turn = tuning(burst.offset + 0.5, kNeeded);
  if (const double missed = missed_offset(x, dc, turn.data())) {
    burst.offset += missed;
    turn = tuning(burst.offset + 0.5, kNeeded);
  }
  std::vector<Powers> measured;
  double least_noise = 0, snr = 0;
  for (size_t a = 0; a < x.size(); a++) {
    measured.push_back(powers(x[a], dc[a], turn.data()));
    least_noise += (0.1 * measured.back().noise + 1e-6 * measured.back().signal) / x.size();
  }
  // Antennas are weighted to equal noise, within reason: one may be dead, or all free of noise.
  for (auto& [signal, noise] : measured) {
    noise = std::max(noise, least_noise);
    snr += signal / noise / x.size();
  }
  snr = std::max(snr, 1e-3);
  for (size_t a = 0; a < x.size(); a++) {
    const float scale = 1 / std::sqrt(measured[a].noise * snr * kSubcarriers);
    for (int symbol = 0; symbol < kSymbols; symbol++, windows += kSubcarriers) {
      // The samples taken early, from the prefix, go to the end that they are a copy of.
      const int early = window(symbol), start = early + kEarly, rest = kSubcarriers - kEarly;
      tune(x[a] + start, dc[a], &turn[start], rest, windows);
      tune(x[a] + early, dc[a], &turn[early], kEarly, windows + rest);
      for (int i = 0; i < kSubcarriers; i++) windows[i] *= scale;
    }
  }
  return 1 / snr;
}

}  // namespace xrpose
