#include <algorithm>
#include <numeric>

#include "acquisition.h"

namespace xrpose {
namespace {

constexpr double kWeakestPath = 0.004;
constexpr int kLeadingTaps = 3;  // Before the first path, since the filter widens it.
// The periods on each side by which an end is judged.
constexpr int kBeforeEnd = 4, kAfterEnd = 3;
// Below this correlation, the noise in the taps pulls the offset towards its last estimate.
constexpr double kWeak = 0.6;
constexpr int kMostRepeats = 2;

inline float mean_magnitude(const Sample* values, int count) {
  float total = 0;
  for (int i = 0; i < count; i++) total += std::sqrt(norm(values[i]));
  return total / count;
}

// Data is the same on all antennas, so it scatters as much as one antenna's noise does.
inline bool stands_out_in_its_beam(const std::vector<Sample>& taps, int length, int peak) {
  std::vector<Sample> beam(length);
  float size = 0;
  for (size_t row = 0; row < taps.size(); row += length) size += std::sqrt(norm(taps[row + peak]));
  for (size_t row = 0; row < taps.size(); row += length) {
    const Sample weight = conj(taps[row + peak]) / size;
    for (int i = 0; i < length; i++) beam[i] += weight * taps[row + i];
  }
  std::vector<float> power(length);
  for (int i = 0; i < length; i++) power[i] = norm(beam[i]);
  return power[peak] > 14 * median(power);
}

// The index after a preamble's last period, which is where the matches fall most steeply.
std::optional<int> find_end(const std::vector<Sample>& matches, int earliest) {
  std::optional<int> best;
  float steepest = 0;
  for (int end = earliest; end + kAfterEnd <= int(matches.size()); end++) {
    const float before = mean_magnitude(&matches[end - kBeforeEnd], kBeforeEnd);
    const float after = mean_magnitude(&matches[end], kAfterEnd);
    if (before - after > steepest) best = end, steepest = before - after;
  }
  if (!best) return std::nullopt;
  const float level = mean_magnitude(&matches[*best - kBeforeEnd], kBeforeEnd - 1);
  // The first period of data now and then matches well enough to move the steepest fall.
  if (*best > earliest && mean_magnitude(&matches[*best - 1], 1) < 0.6 * level) return *best - 1;
  // The true end may lie just beyond those that were tried.
  if (mean_magnitude(&matches[*best], 1) > 0.7 * level) return std::nullopt;
  return best;
}

// Luise and Reggiannini's estimate of a tone's frequency, in turns a value.
double frequency(const Sample* values, int count) {
  Sample total;
  const int lags = count / 2;
  for (int lag = 1; lag <= lags; lag++) {
    for (int i = lag; i < count; i++)
      total += values[i] * conj(values[i - lag]) / float(count - lag);
  }
  return arg(total) / kTurn * 2 / (lags + 1);
}

}  // namespace

std::vector<Sample> tap_filter(std::vector<Sample> period) {
  Fft(period.size()).forward(period.data(), 1);
  for (Sample& value : period) value = conj(value) / float(period.size());
  return period;
}

Matcher::Matcher(const BurstFormat& longest, int short_periods)
    : length_(longest.period_length()),
      short_periods_(short_periods),
      long_periods_(longest.periods),
      prefix_(longest.prefix),
      spectrum_(longest.period),
      filter_(tap_filter(longest.tapered_period)),
      fft_(length_) {
  fft_.forward(spectrum_.data(), 1);
}

VECTORISED std::vector<Sample> Matcher::fold(const Antennas& x, int start, int count, double offset,
                                             Sample* totals) const {
  const auto turn = tuning(offset, count);
  std::vector<Sample> dc(x.size());
  Sample* tuned = scratch<Taps>(count);
  for (size_t a = 0; a < x.size(); a++) {
    dc[a] = sum(x[a] + start, count) / float(count);
    tune(x[a] + start, dc[a], turn.data(), count, tuned);
    for (int at = 0; at < count; at += length_) add(&tuned[at], length_, totals + a * length_);
  }
  return dc;
}

VECTORISED std::optional<Taps> Matcher::find_taps(const Antennas& x, int start, int periods,
                                                  double offset) const {
  const int length = length_, antennas = x.size();
  Taps taps{0, std::vector<Sample>(antennas * length), {}};
  Sample* values = taps.values.data();
  taps.dc = fold(x, start, periods * length, offset, values);
  fft_.filter(values, antennas, filter_.data());
  std::vector<float> power(length);
  for (int a = 0; a < antennas; a++) {
    for (int i = 0; i < length; i++) power[i] += norm(values[a * length + i]);
  }
  if (!std::isfinite(std::accumulate(power.begin(), power.end(), 0.f))) return std::nullopt;
  // Noise summed over more antennas scatters less.
  const float noise = median(power), scatter = 1 / std::sqrt(antennas);
  const int peak = std::max_element(power.begin(), power.end()) - power.begin();
  const float weakest = std::max<float>(noise * (1 + 4 * scatter + 7 * scatter * scatter),
                                        kWeakestPath * power[peak]);
  if (!(power[peak] > weakest) || !stands_out_in_its_beam(taps.values, length, peak))
    return std::nullopt;
  int first = peak + length - prefix_ * 5 / 6;
  while (!(power[first % length] > weakest)) first++;
  taps.shift = (first + length / 2) % length - length / 2;

  // Wiener weights, with the strongest tap at unit power.
  std::vector<float> weights(length);
  for (int delay = -kLeadingTaps; delay < std::min(prefix_, length - kLeadingTaps); delay++) {
    const float share = 1 - noise * (1 + 2 * scatter) / power[(first + length + delay) % length];
    weights[(length + delay) % length] = std::max(0.f, share) / std::sqrt(power[peak]);
  }
  Sample* rotated = scratch<Taps>(length);
  for (Sample* row = values; row < values + antennas * length; row += length) {
    std::rotate_copy(row, row + first % length, row + length, rotated);
    for (int i = 0; i < length; i++) row[i] = rotated[i] * weights[i];
  }
  return taps;
}

VECTORISED std::vector<Sample> Matcher::match(const Antennas& x, int start, int periods,
                                              double offset, const Taps& taps) const {
  const int length = length_;
  const auto turn = tuning(offset, length), period_turn = tuning(offset * length, periods);
  std::vector<Sample> replicas = taps.values, matches(periods);
  fft_.filter(replicas.data(), x.size(), spectrum_.data());
  std::vector<float> energies(periods);
  Sample* tuned = scratch<Matcher>(length);
  for (size_t a = 0; a < x.size(); a++) {
    for (int p = 0; p < periods; p++) {
      tune(x[a] + start + p * length, taps.dc[a], turn.data(), length, tuned);
      matches[p] += dot(&replicas[a * length], tuned, length);
      energies[p] += energy(tuned, length);
    }
  }
  const float size = std::sqrt(energy(replicas.data(), replicas.size()));
  for (int p = 0; p < periods; p++) {
    matches[p] *= period_turn[p] / (size * std::sqrt(energies[p]) + 1e-30f);
  }
  return matches;
}

std::optional<Preamble> Matcher::refine(const Antennas& x, int repeated, double offset) const {
  auto taps = find_taps(x, core(repeated), repeated - 2, offset);
  if (!taps) return std::nullopt;
  const int first = length_ + taps->shift, count = long_periods_ + kEarlier + kLater + kAfterEnd;
  auto matches = match(x, first, count, offset, *taps);
  const auto end = find_end(matches, long_periods_);
  if (!end) return std::nullopt;

  const Sample* after = &matches[*end];
  const int extra = long_periods_ - short_periods_;
  const auto mean = [](const Sample* from, int count) {
    return abs(std::accumulate(from, from + count, Sample())) / count;
  };
  const bool is_long = extra && mean(after - long_periods_, extra) >
                                    mean(after - short_periods_, short_periods_) / 2;
  const int periods = is_long ? long_periods_ : short_periods_;
  Preamble found{first + *end * length_, periods,
                 offset + frequency(after - periods, periods) / length_,
                 mean_magnitude(after - periods, periods), std::move(*taps)};
  for (int repeat = 0; found.correlation < kWeak && repeat < kMostRepeats; repeat++) {
    const int start = found.end - periods * length_;
    if (!(taps = find_taps(x, start, periods, found.offset))) return std::nullopt;
    // The samples that the caller holds end half a period from where the first look was.
    if (std::abs(found.end + taps->shift - first - *end * length_) > length_ / 2) break;
    matches = match(x, start + taps->shift, periods, found.offset, *taps);
    const double change = frequency(matches.data(), periods);
    found.end += taps->shift, found.offset += change / length_, found.taps = std::move(*taps);
    if (std::abs(change) < 0.003) break;
  }
  return found;
}

}  // namespace xrpose
