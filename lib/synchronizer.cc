#include "synchronizer.h"

#include <algorithm>

namespace xrpose {
namespace {

// The FFT's window ends this early, so that a first path's leading edge stays out of it.
constexpr int kEarly = 2;

// The radio's DC offset, as the empty middle subcarrier shows it. The plain mean would take in
// signal, which a carrier offset moves onto DC. `untuned` is the conjugate of the tuning.
inline Sample dc_offset(const BurstFormat& format, const Sample* x, const Sample* untuned) {
  Sample total;
  const Sample first = sum(untuned, format.subcarriers);
  for (int symbol = 0; symbol < format.symbols; symbol++) {
    const int at = format.symbol_start(symbol) - kEarly;
    total += first * untuned[at] * dot(untuned + at, x + at, format.subcarriers);
  }
  return total / (format.symbols * norm(first) + 1e-3f);
}

// What the cyclic prefixes say is left of the carrier offset, if they leave no doubt. A channel
// that passes through a null during the preamble misleads it by a kilohertz or two.
inline double missed_offset(const BurstFormat& format, const Antennas& x,
                            const std::vector<Sample>& dc, const Sample* turn) {
  constexpr double kHarmless = 0.1;  // Radians a symbol.
  const int compared = format.prefix / 6 * 4, count = compared * format.symbols;
  std::vector<Sample> prefixes(count), copies(count);
  std::complex<double> total;
  double power = 0;
  for (size_t a = 0; a < x.size(); a++) {
    for (int symbol = 0; symbol < format.symbols; symbol++) {
      const Sample* prefix = x[a] + format.symbol_start(symbol) - kEarly - compared;
      for (int i = 0; i < compared; i++) {
        prefixes[symbol * compared + i] = prefix[i] - dc[a];
        copies[symbol * compared + i] = prefix[i + format.subcarriers] - dc[a];
      }
    }
    total += dot(prefixes.data(), copies.data(), count) * turn[format.subcarriers];
    power += dot(copies.data(), copies.data(), count).real();
  }
  const double variance = std::abs(power * power / norm(total) - 1) / (2 * count);
  const double angle = arg(total);
  const bool clear = std::abs(angle) > kHarmless + 4 * std::sqrt(variance);
  return clear ? angle / kTurn / format.subcarriers : 0;
}

struct Powers {
  double signal, noise;
};

// What differs between the preamble's periods is noise.
inline Powers powers(const BurstFormat& format, const Sample* x, Sample dc, const Sample* turn) {
  // These periods are free of the echoes of whatever came before.
  const int length = format.period_length(), settled = format.periods - 1, start = length * 3 / 4;
  Sample *periods = scratch<Powers>((settled + 1) * length), *total = periods + settled * length;
  std::fill_n(total, length, 0);
  tune(x + start, dc, turn + start, settled * length, periods);
  for (int period = 0; period < settled; period++) add(&periods[period * length], length, total);
  const double all = dot(periods, periods, settled * length).real() / (settled * length);
  const double shared = dot(total, total, length).real() / (settled * settled * length);
  const double noise = std::max(all - shared, 0.0) * settled / (settled - 1);
  return {(shared - noise / settled) * format.subcarriers / format.used_subcarriers, noise};
}

}  // namespace

Synchronizer::Synchronizer(const BurstFormat& format, int antennas)
    : format_(format),
      detector_(format, antennas),
      matcher_(format),
      needed_(format.symbol_start(format.symbols - 1) + format.subcarriers - kEarly),
      reach_(std::max(needed_, detector_.delay() * format.period_length()) +
             (4 * kSearch + 4) * format.period_length()),
      kept_(antennas, std::vector<Sample>(2 * reach_)),
      kept_start_(-2 * reach_) {}

inline void Synchronizer::seek(int64_t sample, Antennas& x) const {
  for (size_t a = 0; a < x.size(); a++) {
    x[a] = sample < fresh_start_ ? &kept_[a][sample - kept_start_]
                                 : fresh_[a] + (sample - fresh_start_);
  }
}

std::vector<Synchronizer::Burst> Synchronizer::push(const Antennas& streams, int64_t count,
                                                    const std::function<Sample*()>& next_slot) {
  fresh_ = streams, fresh_start_ = end_, end_ += count;
  for (size_t a = 0; a < kept_.size(); a++) {
    kept_[a].insert(kept_[a].end(), streams[a], streams[a] + std::min<int64_t>(count, reach_));
  }
  const int length = format_.period_length();
  Antennas x(antennas());
  std::vector<Burst> bursts;
  // As soon as the search has passed a burst, while its samples are still in the cache.
  const auto demodulate_until = [&](int64_t end) {
    for (; !waiting_.empty() && waiting_[0].start + needed_ <= end; waiting_.pop_front()) {
      bursts.push_back(demodulate(waiting_[0], next_slot()));
    }
  };
  for (; (next_period_ + 2) * length <= end_; next_period_++) {
    demodulate_until(next_period_ * length);
    seek(next_period_ * length, x);
    if (const auto offset = detector_.next(x)) {
      repetitions++;
      const int64_t first = (next_period_ - detector_.delay() - kSearch) * length;
      seek(first, x);
      if (const auto found = matcher_.refine(x, *offset)) {
        waiting_.push_back({first + found->start, found->offset});
      }
    }
  }
  demodulate_until(end_);
  keep_tail();
  return bursts;
}

void Synchronizer::keep_tail() {
  const int64_t count = end_ - fresh_start_;
  if (count <= reach_ && end_ - kept_start_ <= 3 * reach_) return;
  for (size_t a = 0; a < kept_.size(); a++) {
    if (count > reach_) {
      kept_[a].assign(fresh_[a] + count - reach_, fresh_[a] + count);
    } else {
      kept_[a].erase(kept_[a].begin(), kept_[a].end() - reach_);
    }
  }
  kept_start_ = end_ - reach_;
}

VECTORISED Synchronizer::Burst Synchronizer::demodulate(Preamble burst, Sample* slot) const {
  Antennas x(antennas());
  seek(burst.start, x);
  const auto untuned = tuning(-burst.offset, needed_);
  std::vector<Sample> dc;
  for (const Sample* samples : x) dc.push_back(dc_offset(format_, samples, untuned.data()));
  // Half a turn a sample more moves DC to the middle, and leaves the preamble periodic.
  auto turn = tuning(burst.offset + 0.5, needed_);
  if (const double missed = missed_offset(format_, x, dc, turn.data())) {
    burst.offset += missed;
    turn = tuning(burst.offset + 0.5, needed_);
  }
  std::vector<Powers> measured;
  double least_noise = 0, snr = 0;
  for (size_t a = 0; a < x.size(); a++) {
    measured.push_back(powers(format_, x[a], dc[a], turn.data()));
    least_noise += (0.1 * measured.back().noise + 1e-6 * measured.back().signal) / x.size();
  }
  // Antennas are weighted to equal noise, within reason: one may be dead, or all free of noise.
  for (auto& [signal, noise] : measured) {
    noise = std::max(noise, least_noise);
    snr += signal / noise / x.size();
  }
  snr = std::max(snr, 1e-3);
  const int size = format_.subcarriers;
  for (size_t a = 0; a < x.size(); a++, slot += format_.symbols * size) {
    const float scale = 1 / std::sqrt(measured[a].noise * snr * size);
    for (int symbol = 0; symbol < format_.symbols; symbol++) {
      Sample* window = slot + symbol * size;
      const int start = format_.symbol_start(symbol) - kEarly;
      // The samples taken early, from the prefix, go to the end that they are a copy of.
      Sample early[kEarly];
      tune(x[a] + start, dc[a], &turn[start], kEarly, early, scale);
      tune(x[a] + start + kEarly, dc[a], &turn[start + kEarly], size - kEarly, window, scale);
      std::copy_n(early, kEarly, window + size - kEarly);
    }
    format_.fft.forward(slot, format_.symbols);
  }
  return {burst.start, burst.offset, 1 / snr};
}

}  // namespace xrpose
