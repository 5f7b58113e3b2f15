#include "synchronizer.h"

#include <algorithm>
#include <numeric>

namespace xrpose {
namespace {

// The FFT's window ends this early, so that a first path's leading edge stays out of it.
constexpr int kEarly = 2;
// Repetitions whose metric neither noise nor a tone reaches, and those that noise does not.
constexpr double kBeyondDoubt = 70, kClear = 24;

// The antennas to time a repetition on. Where it is well above the noise, the strongest few do.
inline std::vector<int> antennas_for(const Repetition& repetition, const Antennas& x, int start,
                                     int count) {
  constexpr size_t kEnough = 4;
  std::vector<int> antennas(x.size());
  std::iota(antennas.begin(), antennas.end(), 0);
  if (x.size() <= kEnough || !(repetition.share > 0.6)) return antennas;
  std::vector<float> powers;
  for (const Sample* samples : x) {
    const float power = energy(samples + start, count) - norm(sum(samples + start, count)) / count;
    powers.push_back(std::isfinite(power) ? power : 0);
  }
  std::partial_sort(antennas.begin(), antennas.begin() + kEnough, antennas.end(),
                    [&](int a, int b) { return powers[a] > powers[b]; });
  antennas.resize(kEnough);
  return antennas;
}

inline Antennas chosen(const Antennas& x, const std::vector<int>& antennas) {
  Antennas few;
  for (const int antenna : antennas) few.push_back(x[antenna]);
  return few;
}

// The samples from a preamble's end that it takes to demodulate so many symbols.
inline int samples_for(const BurstFormat& format, int symbols) {
  return symbols * (format.prefix + format.subcarriers) - kEarly;
}

inline int fewest_periods(const std::vector<BurstFormat>& formats) {
  int periods = formats[0].periods;
  for (const auto& format : formats) periods = std::min(periods, format.periods);
  return periods;
}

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
    power += energy(copies.data(), count);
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
  const double all = energy(periods, settled * length) / (settled * length);
  const double shared = energy(total, length) / (settled * settled * length);
  const double noise = std::max(all - shared, 0.0) * settled / (settled - 1);
  return {(shared - noise / settled) * format.subcarriers / format.used_subcarriers, noise};
}

}  // namespace

Synchronizer::Synchronizer(std::vector<BurstFormat> formats, SignalField signal_field,
                           std::vector<int> format_of, int antennas)
    : formats_(std::move(formats)),
      signal_field_(std::move(signal_field)),
      format_of_(std::move(format_of)),
      detector_(formats_[0].period_length(), fewest_periods(formats_), formats_[0].periods,
                antennas),
      matcher_(formats_[0], fewest_periods(formats_)),
      reach_(formats_[0].symbol_start(formats_[0].symbols) +
             2 * (kEarlier + kDelay) * formats_[0].period_length()),
      kept_(antennas, std::vector<Sample>(2 * reach_)),
      kept_start_(-2 * reach_),
      last_preamble_end_(kept_start_) {}

inline void Synchronizer::seek(int64_t sample, Antennas& x) const {
  for (size_t a = 0; a < x.size(); a++) {
    x[a] = sample < fresh_start_ ? &kept_[a][sample - kept_start_]
                                 : fresh_[a] + (sample - fresh_start_);
  }
}

std::vector<Synchronizer::Burst> Synchronizer::push(const Antennas& streams, int64_t count,
                                                    const std::function<Sample*(int)>& next_slot) {
  fresh_ = streams, fresh_start_ = end_, end_ += count;
  for (size_t a = 0; a < kept_.size(); a++) {
    kept_[a].insert(kept_[a].end(), streams[a], streams[a] + std::min<int64_t>(count, reach_));
  }
  std::vector<Burst> bursts;
  // As soon as the search has passed a burst, while its samples are still in the cache.
  const auto demodulate_until = [&](int64_t end) {
    for (; !waiting_.empty(); waiting_.pop_front()) {
      Candidate& next = waiting_.front();
      const int64_t available = end - next.preamble.end;
      const int until_signal = samples_for(formats_[0], signal_field_.symbol + 1);
      if (available < until_signal) return;
      if (!next.signal && !(next.signal = read_signal(next))) continue;
      const int index = format_of_[next.signal->code];
      const int needed = samples_for(formats_[index], formats_[index].symbols);
      busy_from_ = next.preamble.end + until_signal, busy_until_ = next.preamble.end + needed;
      if (available < needed) return;
      repetitions += next.metric <= kBeyondDoubt;
      bursts.push_back(demodulate(next, next_slot(index)));
    }
  };
  const int length = formats_[0].period_length();
  for (Antennas x(antennas()); (next_period_ + 2) * length <= end_; next_period_++) {
    demodulate_until(next_period_ * length);
    search(next_period_, x);
  }
  demodulate_until(end_);
  keep_tail();
  return bursts;
}

inline void Synchronizer::search(int64_t period, Antennas& x) {
  const int length = formats_[0].period_length();
  seek((period - 1) * length, x);
  const auto repetition = detector_.next(x);
  if (!repetition) return;
  repetitions += repetition->metric > kBeyondDoubt;
  const int64_t end = (period + 2 - kDelay) * length, first = end - matcher_.lead() * length;
  // Within a burst, data and pilots pass for a weak preamble too often.
  const bool within = period * length >= busy_from_ && end < busy_until_ + 2 * length;
  if (within && repetition->metric < kBeyondDoubt) return;
  seek(first, x);
  auto antennas = antennas_for(*repetition, x, end - first - 3 * length, 2 * length);
  auto preamble = matcher_.refine(chosen(x, antennas), *repetition);
  // A weak preamble's repetition may peak twice.
  if (!preamble || std::abs(first + preamble->end - last_preamble_end_) < length / 2) return;
  last_preamble_end_ = preamble->end += first;
  waiting_.push_back({std::move(*preamble), repetition->metric, std::move(antennas), std::nullopt});
}

VECTORISED std::optional<Signal> Synchronizer::read_signal(const Candidate& candidate) const {
  const BurstFormat& format = formats_[0];
  const Preamble& preamble = candidate.preamble;
  const int size = format.subcarriers, length = format.period_length();
  const int count = candidate.antennas.size();
  Antennas x(antennas());
  seek(preamble.end + samples_for(format, signal_field_.symbol + 1) - size, x);
  x = chosen(x, candidate.antennas);
  const auto turn = tuning(preamble.offset, size);
  Sample *symbols = scratch<Signal>(2 * count * size), *channels = symbols + count * size;
  std::fill_n(channels, count * size, 0);
  for (int a = 0; a < count; a++) {
    tune(x[a], preamble.taps.dc[a], turn.data(), size, symbols + a * size);
    for (int delay = format.prefix - length; delay < format.prefix; delay++) {
      channels[a * size + ((delay + kEarly) & (size - 1))] =
          preamble.taps.values[a * length + (delay & (length - 1))];
    }
  }
  format.fft.forward(symbols, 2 * count);
  std::vector<Sample> combined(size);
  for (int a = 0; a < count; a++) {
    for (int k = 0; k < size; k++)
      combined[k] += conj(channels[a * size + k]) * symbols[a * size + k];
  }
  // The best of all signals scores about 10 on anything. More is asked where more is due.
  const float threshold = 12 + 12 * preamble.correlation * preamble.correlation;
  if (const auto signal = signal_field_.read(combined.data(), threshold)) return signal;
  // Format 1 has no signal field, and its slots need not have the usual pilots.
  if (candidate.metric > kClear && preamble.periods == format.periods) return Signal{0, 0};
  return std::nullopt;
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

VECTORISED Synchronizer::Burst Synchronizer::demodulate(const Candidate& candidate,
                                                        Sample* slot) const {
  const int index = format_of_[candidate.signal->code];
  const BurstFormat& format = formats_[index];
  const int needed = format.preamble_length() + samples_for(format, format.symbols);
  Burst burst{index, *candidate.signal, candidate.preamble.end - format.preamble_length(),
              candidate.preamble.offset, 0};
  Antennas x(antennas());
  seek(burst.start, x);
  const auto untuned = tuning(-burst.offset, needed);
  std::vector<Sample> dc;
  for (const Sample* samples : x) dc.push_back(dc_offset(format, samples, untuned.data()));
  // Half a turn a sample more moves DC to the middle, and leaves the preamble periodic.
  auto turn = tuning(burst.offset + 0.5, needed);
  if (const double missed = missed_offset(format, x, dc, turn.data())) {
    burst.offset += missed;
    turn = tuning(burst.offset + 0.5, needed);
  }
  std::vector<Powers> measured;
  double least_noise = 0, snr = 0;
  for (size_t a = 0; a < x.size(); a++) {
    measured.push_back(powers(format, x[a], dc[a], turn.data()));
    least_noise += (0.1 * measured.back().noise + 1e-6 * measured.back().signal) / x.size();
  }
  // Antennas are weighted to equal noise, within reason: one may be dead, or all free of noise.
  for (auto& [signal, noise] : measured) {
    noise = std::max(noise, least_noise);
    snr += signal / noise / x.size();
  }
  snr = std::max(snr, 1e-3);
  const int size = format.subcarriers;
  for (size_t a = 0; a < x.size(); a++, slot += format.symbols * size) {
    const float scale = 1 / std::sqrt(measured[a].noise * snr * size);
    for (int symbol = 0; symbol < format.symbols; symbol++) {
      Sample* window = slot + symbol * size;
      const int start = format.symbol_start(symbol) - kEarly;
      // The samples taken early, from the prefix, go to the end that they are a copy of.
      Sample early[kEarly];
      tune(x[a] + start, dc[a], &turn[start], kEarly, early, scale);
      tune(x[a] + start + kEarly, dc[a], &turn[start + kEarly], size - kEarly, window, scale);
      std::copy_n(early, kEarly, window + size - kEarly);
    }
    format.fft.forward(slot, format.symbols);
  }
  burst.noise = 1 / snr;
  return burst;
}

}  // namespace xrpose
