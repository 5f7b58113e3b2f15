#include "sifting.h"

#include <numeric>

namespace xrpose {
namespace {

// The periods over which a path is measured, which the shortest preamble has whole.
constexpr int kPeriods = 3;
// A path's power over its profile's mean. Data reaches it about once in 1,000 taps.
constexpr float kLeastPeak = 3.7;
constexpr size_t kMostPaths = 96, kMostOnAPath = 3, kMostBursts = 4;
// Far above what the best of all signals scores on anything, since it is tried so often.
constexpr float kLeastMetric = 17;
// Of the clearest signal's metric. Most below it are misread, and the rest can wait until the
// clearest has been cancelled.
constexpr float kLeastShare = 0.55;

struct Path {
  int period, delay;  // The first of its periods, and its place in them.
  float peak;
};

struct Sighting {
  Signal signal;
  int end;  // Of the preamble.
  Carrier carrier;
};

// Each period's impulse response, [periods * antennas, period length].
inline Rows responses(const BurstFormat& format, const Antennas& x, int periods, double offset,
                      const std::vector<Sample>& dc) {
  const int length = format.period_length(), antennas = x.size();
  const Fft fft(length);
  const auto turn = tuning(offset, periods * length);
  Rows taps(periods * antennas, length);
  for (int p = 0; p < periods; p++) {
    for (int a = 0; a < antennas; a++)
      tune(x[a] + p * length, dc[a], &turn[p * length], length, taps[p * antennas + a]);
  }
  fft.filter(taps[0], taps.rows(), tap_filter(format.period).data());
  return taps;
}

// The clearest peaks of the delay profiles.
inline std::vector<Path> find_paths(const Rows& taps, int antennas) {
  const int length = taps.length(), periods = taps.rows() / antennas;
  std::vector<std::vector<float>> shares(periods, std::vector<float>(length));
  for (int p = 0; p < periods; p++) {
    const float scale = length / (energy(taps[p * antennas], antennas * length) + 1e-30f);
    for (int a = 0; a < antennas; a++) {
      for (int i = 0; i < length; i++) shares[p][i] += norm(taps[p * antennas + a][i]) * scale;
    }
  }
  std::vector<Path> paths;
  for (int p = 0; p + kPeriods <= periods; p++) {
    std::vector<float> profile(length);
    for (int own = p; own < p + kPeriods; own++) {
      for (int i = 0; i < length; i++) profile[i] += shares[own][i] / kPeriods;
    }
    for (int i = 0; i < length; i++) {
      const float beside = std::max(profile[(i + 1) % length], profile[(i + length - 1) % length]);
      if (profile[i] > kLeastPeak && profile[i] >= beside) paths.push_back({p, i, profile[i]});
    }
  }
  std::sort(paths.begin(), paths.end(), [](Path a, Path b) { return a.peak > b.peak; });
  paths.resize(std::min(paths.size(), kMostPaths));
  return paths;
}

// A path and the taps beside it. Returns what is left of its carrier offset, in turns a period.
inline double isolate(const Rows& taps, Path path, Taps& own) {
  const int length = taps.length(), antennas = own.dc.size();
  const auto tap = [&](int period, int antenna, int beside) {
    return taps[(path.period + period) * antennas + antenna][(path.delay + beside) & (length - 1)];
  };
  Sample turn;
  for (int p = 1; p < kPeriods; p++) {
    for (int a = 0; a < antennas; a++) turn += tap(p, a, 0) * conj(tap(p - 1, a, 0));
  }
  const auto back = tuning(arg(turn) / kTurn, kPeriods);
  for (int a = 0; a < antennas; a++) {
    for (const int beside : {-1, 0, 1}) {
      Sample& value = own.values[a * length + (beside & (length - 1))] = 0;
      for (int p = 0; p < kPeriods; p++)
        value += tap(p, a, beside) * back[p] / std::sqrt(abs(turn));
    }
  }
  return arg(turn) / kTurn;
}

VECTORISED void sight(const BurstReader& reader, const Antennas& x, int count, Carrier carrier,
                      std::vector<Sighting>& sightings) {
  const BurstFormat& format = reader.longest();
  const int length = format.period_length(), periods = count / length, antennas = x.size();
  Taps own{0, std::vector<Sample>(antennas * length), {}};
  for (const Sample* samples : x)
    own.dc.push_back(sum(samples, periods * length) / float(periods * length));
  const Rows taps = responses(format, x, periods, carrier.offset, own.dc);
  for (const Path path : find_paths(taps, antennas)) {
    const double offset = carrier.offset + isolate(taps, path, own) / length;
    // A preamble that ends within the last of the periods may have filled most of it.
    const int end =
        (path.period + kPeriods) * length + path.delay - (path.delay > length / 2) * length;
    if (end + reader.until_signal() > count) continue;
    Antennas symbol = x;
    for (const Sample*& samples : symbol)
      samples += end + reader.until_signal() - format.subcarriers;
    for (const Signal signal : reader.read_signals(symbol, offset, own, kLeastMetric, kMostOnAPath))
      sightings.push_back({signal, end, {offset, carrier.mirrored}});
  }
}

}  // namespace

std::vector<Burst> sift(const BurstReader& reader, const Antennas& x, int count,
                        const std::vector<Carrier>& carriers, const NextSlot& next_slot) {
  const int length = reader.longest().period_length(), prefix = reader.longest().prefix;
  if (count < reader.until_signal()) return {};
  const auto is_mirrored = [](Carrier carrier) { return carrier.mirrored; };
  Rows mirror(x.size(), std::any_of(carriers.begin(), carriers.end(), is_mirrored) ? count : 0);
  for (size_t a = 0; a < x.size(); a++) conjugate(x[a], mirror.length(), mirror[a]);
  std::vector<Sighting> sightings;
  for (const Carrier carrier : carriers)
    sight(reader, carrier.mirrored ? mirror.antennas() : x, count, carrier, sightings);
  std::stable_sort(sightings.begin(), sightings.end(),
                   [](auto& a, auto& b) { return a.signal.metric > b.signal.metric; });

  std::vector<Burst> bursts;
  while (!sightings.empty() && bursts.size() < kMostBursts) {
    // The same signal close by is the same burst, on another path. The first path times it.
    const Sighting best = sightings.front();
    if (!bursts.empty() && best.signal.metric < kLeastShare * bursts[0].signal.metric) break;
    int end = best.end;
    const auto same = [&](const Sighting& other) {
      if (other.signal.user != best.signal.user || other.signal.code != best.signal.code)
        return false;
      if (other.end > best.end - prefix) end = std::min(end, other.end);
      return std::abs(other.end - best.end) <= 2 * length;
    };
    sightings.erase(std::remove_if(sightings.begin(), sightings.end(), same), sightings.end());
    end -= kEarly;
    const BurstFormat& format = reader.format_of(best.signal);
    const int start = end - format.preamble_length(), index = reader.index_of[best.signal.code];
    if (start < 0 || end + format.samples_for(format.symbols) > count) continue;
    Antennas burst = best.carrier.mirrored ? mirror.antennas() : x;
    for (const Sample*& samples : burst) samples += start;
    const auto got =
        reader.demodulate(burst, best.signal, best.carrier.offset, std::nullopt, next_slot(index));
    bursts.push_back(
        {index, best.signal, start, {got.offset, best.carrier.mirrored}, got.noise, true});
  }
  return bursts;
}

}  // namespace xrpose
