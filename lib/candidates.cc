// The synchronizer's steps from a repetition to a burst whose signal field has been read.
#include <numeric>

#include "synchronizer.h"

namespace xrpose {
namespace {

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

}  // namespace

void Synchronizer::consider(const Repetition& repetition, bool whitened, int64_t period) {
  const int length = this->length(), count = matcher_.span() * length;
  const int64_t end = (period + 2 - kDelay) * length, first = end - matcher_.lead() * length;
  // Within a burst, data and pilots pass for a weak preamble too often.
  const bool within = std::any_of(heard_.begin(), heard_.end(), [&](const Heard& burst) {
    return period * length >= burst.signal_end && end < burst.end + 2 * length;
  });
  if (within && repetition.metric < kBeyondDoubt) return;
  const bool counted = repetition.metric > kBeyondDoubt && period == next_period_ &&
                       whitened == best_search().whitened;
  repetitions += counted;
  Antennas x = read(whitened, false, first, count);
  const auto antennas = antennas_for(repetition, x, end - first - 3 * length, 2 * length);
  for (const Carrier carrier : matcher_.carriers(chosen(x, antennas), repetition)) {
    x = chosen(read(whitened, carrier.mirrored, first, count), antennas);
    auto preamble = matcher_.refine(x, repetition.periods, carrier.offset);
    if (!preamble) continue;
    preamble->end += first;
    const auto is_same = [&](const Heard& burst) {
      return std::abs(burst.preamble_end - preamble->end) <= same_within();
    };
    if (std::any_of(heard_.begin(), heard_.end(), is_same)) continue;
    const auto later = std::find_if(waiting_.begin(), waiting_.end(), [&](const Candidate& other) {
      return other.preamble.end > preamble->end;
    });
    waiting_.insert(later, {std::move(*preamble), carrier.mirrored, whitened, repetition.metric,
                            counted, antennas, std::nullopt});
  }
}

bool Synchronizer::choose_first(int64_t end) {
  const auto rivals_end = std::find_if(waiting_.begin(), waiting_.end(), [&](const Candidate& x) {
    return x.signal || x.preamble.end > waiting_.front().preamble.end + same_within();
  });
  const int until_signal = reader_.until_signal();
  if (std::prev(rivals_end)->preamble.end + until_signal > end) return false;
  for (auto each = waiting_.begin(); each != rivals_end; each++) each->signal = read_signal(*each);
  // A signal field shows which carrier is right, but not which stream has it more exactly.
  const auto merit = [](const Candidate& each) {
    return each.signal ? (1 + each.signal->metric) * (each.whitened ? 1.5 : 1) : 0;
  };
  Candidate best = std::move(*std::max_element(
      waiting_.begin(), rivals_end, [&](auto& a, auto& b) { return merit(a) < merit(b); }));
  waiting_.erase(waiting_.begin(), rivals_end);
  if (!best.signal) return true;
  const BurstFormat& format = reader_.format_of(*best.signal);
  const int64_t at = best.preamble.end;
  heard_.push_back({at - format.preamble_length(),
                    at,
                    at + until_signal,
                    at + format.samples_for(format.symbols),
                    {best.preamble.offset, best.mirrored}});
  waiting_.push_front(std::move(best));
  return true;
}

std::optional<Signal> Synchronizer::read_signal(const Candidate& candidate) {
  const Preamble& preamble = candidate.preamble;
  const int size = reader_.longest().subcarriers;
  const Antennas x = read(candidate.whitened, candidate.mirrored,
                          preamble.end + reader_.until_signal() - size, size);
  // The best of all signals scores about 10 on anything. More is asked where more is due.
  const float threshold = 12 + 12 * preamble.correlation * preamble.correlation;
  const auto signals = reader_.read_signals(chosen(x, candidate.antennas), preamble.offset,
                                            preamble.taps, threshold, 1);
  if (!signals.empty()) return signals[0];
  // Format 1 has no signal field, and its slots need not have the usual pilots.
  if (candidate.metric > kClear && preamble.periods == reader_.longest().periods)
    return Signal{0, 0, 0};
  return std::nullopt;
}

}  // namespace xrpose
