#include "slot.h"

#include <utility>

#include "disturbance.h"

namespace xrpose {
namespace {

// The radio's DC offset, as the empty middle subcarrier shows it. The plain mean would take in
// signal, which a carrier offset moves onto DC; it serves only if that subcarrier is too far away.
// `untuned` is the conjugate of the tuning.
inline Sample dc_offset(const BurstFormat& format, const Sample* x, const Sample* untuned) {
  Sample total;
  const Sample first = sum(untuned, format.subcarriers);
  if (abs(first) < 0.4 * format.subcarriers) {
    const int count = format.samples_for(format.symbols) / 4 * 4;
    return sum(x + format.preamble_length(), count) / float(count);
  }
  for (int symbol = 0; symbol < format.symbols; symbol++) {
    const int at = format.symbol_start(symbol) - kEarly;
    total += first * untuned[at] * dot(untuned + at, x + at, format.subcarriers);
  }
  return total / (format.symbols * norm(first));
}

// What the cyclic prefixes say is left of the carrier offset, if they leave no doubt. A channel
// that passes through a null during the preamble misleads it by a kilohertz or two, and another
// user's preamble by more. `bias` is how many radians interference may add.
inline double missed_offset(const BurstFormat& format, const Antennas& x,
                            const std::vector<Sample>& dc, Sample turn, const Whitener* whitener,
                            double bias) {
  constexpr double kHarmless = 0.1;  // Radians a symbol.
  const int compared = format.prefix / 6 * 4, count = compared * format.symbols;
  const int half = rounded_up(count, Whitener::kStep);
  Rows both(x.size(), 2 * half);  // The prefixes, and then their copies.
  for (size_t a = 0; a < x.size(); a++) {
    for (int symbol = 0; symbol < format.symbols; symbol++) {
      const Sample* prefix = x[a] + format.symbol_start(symbol) - kEarly - compared;
      Sample* to = both[a] + symbol * compared;
      for (int i = 0; i < compared; i++)
        to[i] = prefix[i] - dc[a], to[i + half] = prefix[i + format.subcarriers] - dc[a];
    }
  }
  if (whitener) both = whitener->apply(both.antennas(), both.length());
  std::complex<double> total;
  double power = 0;
  for (size_t a = 0; a < x.size(); a++)
    total += dot(both[a], both[a] + half, count) * turn, power += energy(both[a] + half, count);
  const int independent = whitener ? count * x.size() : count;
  const double variance = std::abs(power * power / norm(total) - 1) / (2 * independent);
  const double angle = arg(total);
  const bool clear = std::abs(angle) > std::max(kHarmless, bias) + 4 * std::sqrt(variance);
  return clear ? angle / kTurn / format.subcarriers : 0;
}

struct Powers {
  double signal, noise;
  bool detuned;  // Whether the antenna clearly has another carrier.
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
  if (all < 1e-9 * norm(dc)) return {};  // The antenna is stuck, and that is rounding.
  const double shared = energy(total, length) / (settled * settled * length);
  const double noise = std::max(all - shared, 0.0) * settled / (settled - 1);
  const int lag = settled / 2, compared = (settled - lag) * length;
  const Sample turned = dot(periods, periods + lag * length, compared) / float(compared);
  const bool detuned = std::abs(turned.imag()) >
                       std::max(3.5 * std::sqrt(all * noise / compared), 0.12 * lag * abs(turned));
  return {(shared - noise / settled) * format.subcarriers / format.used_subcarriers, noise,
          detuned};
}

// Each antenna's symbols, through a unitary FFT.
inline void transform(const BurstFormat& format, const Antennas& x, const std::vector<Sample>& dc,
                      const Sample* turn, Sample* slot) {
  const int size = format.subcarriers;
  const float scale = 1 / std::sqrt(size);
  for (size_t a = 0; a < x.size(); a++, slot += format.symbols * size) {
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
}

// Weights the antennas to equal noise, within reason: one may be dead, or all free of noise.
// Returns their mean SNR.
inline double weight_antennas(std::vector<Powers> measured, int elements, Sample* slot) {
  std::vector<float> floors;
  for (const auto& [signal, noise, _] : measured)
    floors.push_back(std::fmin(0.1 * noise + 1e-6 * signal, INFINITY));
  std::sort(floors.begin(), floors.end());
  const double least_noise = floors[(floors.size() - 1) / 2];
  double snr = 0;
  for (auto& [signal, noise, _] : measured) {
    noise = std::max({noise, least_noise, 1e-6 * signal});
    if (noise) snr += signal / noise / measured.size();
  }
  snr = std::max(snr, kLeastSnr);
  for (size_t a = 0; a < measured.size(); a++)
    scale(slot + a * elements, elements,
          measured[a].noise ? 1 / std::sqrt(measured[a].noise * snr) : 0);
  return snr;
}

}  // namespace

VECTORISED Reception demodulate(const BurstFormat& format, const Antennas& x, double offset,
                                const Pilots* pilots, std::optional<double> floor, Sample* slot) {
  constexpr int kMostRetunings = 4;
  const int needed = format.preamble_length() + format.samples_for(format.symbols);
  const int antennas = x.size(), elements = format.symbols * format.subcarriers;
  for (int retunings = 0;; retunings++) {
    const auto untuned = tuning(-offset, needed);
    std::vector<Sample> dc;
    for (const Sample* samples : x) dc.push_back(dc_offset(format, samples, untuned.data()));
    // Half a turn a sample more moves DC to the middle, and leaves the preamble periodic.
    const auto turn = tuning(offset + 0.5, needed);
    std::vector<Powers> measured;
    double least = 0;
    for (int a = 0; a < antennas; a++) {
      measured.push_back(powers(format, x[a], dc[a], turn.data()));
      least += measured.back().noise;
    }
    transform(format, x, dc, turn.data(), slot);

    std::optional<Whitener> whitener;
    double pilot_snr = 0, bias = 0;
    if (pilots) {
      const Disturbance disturbance(format, x, dc, offset, *pilots, slot);
      const double in_preamble = std::exchange(least, std::min(least, disturbance.noise()));
      pilot_snr = disturbance.snr();
      if (!floor || disturbance.is_present(in_preamble, std::min(*floor, least))) {
        whitener = disturbance.whitener();
        pilot_snr = disturbance.suppress(*whitener, slot);
        // Whitened, each interferer is as strong as one antenna's noise. On average about
        // half of it is at right angles to the burst.
        const double sinr = pilot_snr * energy(slot, antennas * elements) / elements - antennas;
        bias = floor ? 0.5 * std::min(antennas, 2) / std::max(sinr, kLeastSnr) : 0;
      }
    }
    const double missed = missed_offset(format, x, dc, turn[format.subcarriers],
                                        whitener ? &*whitener : nullptr, bias);
    if (missed && retunings < kMostRetunings) {
      offset += missed;
    } else {
      const double snr = whitener ? pilot_snr : weight_antennas(measured, elements, slot);
      return {offset, 1 / snr, pilot_snr, least,
              whitener || (antennas > 1 && std::any_of(measured.begin(), measured.end(),
                                                       [](Powers x) { return x.detuned; }))};
    }
  }
}

}  // namespace xrpose
