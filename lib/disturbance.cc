#include "disturbance.h"

#include <numeric>

namespace xrpose {
namespace {

// The samples at a prefix's end that are compared. Echoes seldom reach them.
constexpr int kCompared = 8;
// Doppler shifts, echoes and rounding leave up to this share of a burst unexplained on clean air.
constexpr double kModelError = 0.01;
// By how much noise must exceed the floor, and a prefix's the earlier ones'.
constexpr double kAboveFloor = 2, kAboveEarlier = 4;
constexpr double kMostColour = 0.3;
// Of each antenna's power, added to its noise so that the covariance can be inverted.
constexpr double kLoading = 3e-4;
// A symbol whose interference is so many times its signal tells next to nothing.
constexpr double kDrowned = 2;

inline double prefix_noise(const Rows& prefixes, int antennas, int first, int symbols) {
  double total = 0;
  for (int a = 0; a < antennas; a++)
    total += energy(prefixes[a] + first * kCompared, symbols * kCompared);
  return total / (symbols * kCompared);
}

}  // namespace

Disturbance::Disturbance(const BurstFormat& format, const Antennas& x,
                         const std::vector<Sample>& dc, double offset, const Pilots& pilots,
                         const Sample* slot)
    : format_(format),
      x_(x),
      dc_(dc),
      offset_(offset),
      pilots_(pilots),
      fit_(fit_pilots(slot)),
      prefixes_(x.size(), rounded_up(format.symbols * kCompared, Whitener::kStep)) {
  const Sample turn(std::polar(1.0, -kTurn * offset * format.subcarriers));
  for (size_t a = 0; a < x.size(); a++) {
    for (int symbol = 0; symbol < format.symbols; symbol++) {
      unrepeated(x[a] + format.symbol_start(symbol) - kEarly - kCompared, dc[a], format.subcarriers,
                 turn, kCompared, prefixes_[a] + symbol * kCompared);
    }
  }
  const double earlier = std::max(noise(), prefix_noise(prefixes_, x.size(), 0, pilots.symbol + 1));
  for (int symbol = 0; symbol < format.symbols; symbol++) {
    hit_.push_back(prefix_noise(prefixes_, x.size(), symbol, 1) >
                   kAboveEarlier * earlier + 2 * kModelError * fit_.total_signal);
  }
}

VECTORISED Disturbance::PilotFit Disturbance::fit_pilots(const Sample* slot) const {
  const int antennas = x_.size(), size = format_.subcarriers, used = format_.used_subcarriers;
  const int terms = pilots_.basis.rows(), freedom = used - terms;
  Rows channels(antennas, size), coefficients(antennas, rounded_up(terms, 4));
  for (int a = 0; a < antennas; a++) {
    const Sample* received = slot + (a * format_.symbols + pilots_.symbol) * size;
    for (int k = 0; k < size; k++) channels[a][k] = received[k] * conj(pilots_.values[k]);
  }
  for (int term = 0; term < terms; term++) {
    for (int a = 0; a < antennas; a++)
      coefficients[a][term] = dot(pilots_.basis[term], channels[a], size);
  }
  PilotFit fit{Covariance(antennas, 0), {}, 0};
  fit.noise.add(channels.antennas(), size, 1.0 / freedom);
  fit.noise.add(coefficients.antennas(), coefficients.length(), -1.0 / freedom);
  for (int a = 0; a < antennas; a++) {
    fit.signal.push_back(std::max(energy(channels[a], size) / used - fit.noise.power(a), 0.0));
    fit.total_signal += fit.signal.back();
    fit.noise.load(a, 1e-5 * fit.signal.back());  // More than rounding can take away.
  }
  return fit;
}

double Disturbance::snr() const {
  double total = 0;
  for (size_t a = 0; a < x_.size(); a++) {
    if (fit_.signal[a]) total += fit_.signal[a] / (fit_.noise.power(a) + kLoading * fit_.signal[a]);
  }
  return total / x_.size();
}

bool Disturbance::is_present(double preamble_noise, double floor) const {
  if (std::max(noise(), preamble_noise) > kAboveFloor * floor + kModelError * fit_.total_signal ||
      std::count(hit_.begin(), hit_.end(), true)) {
    return true;
  }
  Covariance loaded = fit_.noise;
  for (size_t a = 0; a < x_.size(); a++) loaded.load(a, kModelError * fit_.signal[a]);
  const int freedom = format_.used_subcarriers - pilots_.basis.rows();
  return loaded.colour() > kMostColour + 1.5 * loaded.size / freedom;
}

VECTORISED Whitener Disturbance::whitener() const {
  const int antennas = x_.size(), length = format_.period_length();
  const int count = (format_.periods - 2) * length;
  const Sample turn(std::polar(1.0, -kTurn * offset_ * length));
  Rows differences(antennas, count);
  for (int a = 0; a < antennas; a++)
    unrepeated(x_[a] + length * 3 / 4, dc_[a], length, turn, count, differences[a]);
  Covariance preamble(antennas, 0), total(antennas, 0);
  preamble.add(differences.antennas(), count, 1.0 / count);
  // The preamble steadies the estimate, but what disturbs it alone does the data no harm.
  total.add(preamble, 0.5 * noise() / std::max(noise(), preamble.power()));
  total.add(fit_.noise, 0.5);
  for (int symbol = 0; symbol < format_.symbols; symbol++) {
    if (hit_[symbol])
      total.add(prefixes_.antennas(symbol * kCompared), kCompared, 1.0 / prefixes_.length());
  }
  for (int a = 0; a < antennas; a++) total.load(a, kLoading * (fit_.signal[a] + total.power(a)));
  return Whitener(total);
}

VECTORISED double Disturbance::suppress(const Whitener& whitener, Sample* slot) const {
  const int antennas = x_.size(), size = format_.subcarriers, elements = format_.symbols * size;
  Antennas rows;
  for (int a = 0; a < antennas; a++) rows.push_back(slot + a * elements);
  const Rows white = whitener.apply(rows, elements);
  const Rows prefixes = whitener.apply(prefixes_.antennas(), prefixes_.length());
  const PilotFit fit = fit_pilots(white[0]);
  const double signal = std::max(fit.total_signal, kLeastSnr * fit.noise.power());

  // The network takes one noise for the slot: that of the worst symbol that is not drowned.
  std::vector<double> powers(format_.symbols), noises;
  for (int symbol = 0; symbol < format_.symbols; symbol++) {
    for (int a = 0; a < antennas; a++)
      powers[symbol] += energy(white[a] + symbol * size, size) / size;
  }
  double noise = fit.noise.power();
  for (int symbol = 0; symbol < format_.symbols; symbol++) {
    const double in_prefix = hit_[symbol] ? prefix_noise(prefixes, antennas, symbol, 1) : 0;
    // A pulse may miss the prefix. Fading does not raise one symbol far above its neighbours.
    const double beside =
        std::min(powers[std::abs(symbol - 1)], powers[std::min(symbol + 1, format_.symbols - 1)]);
    noises.push_back(std::max(in_prefix, powers[symbol] - 3 * std::max(signal, beside)));
    if (noises.back() < kDrowned * std::max(signal, fit.noise.power()))
      noise = std::max(noise, noises.back());
  }
  for (int symbol = 0; symbol < format_.symbols; symbol++) {
    const float weight = noise / std::max(noise, noises[symbol]) / std::sqrt(signal / antennas);
    for (int a = 0; a < antennas; a++) {
      const int at = symbol * size;
      for (int k = at; k < at + size; k++) slot[a * elements + k] = white[a][k] * weight;
    }
  }
  return signal / noise;
}

}  // namespace xrpose
