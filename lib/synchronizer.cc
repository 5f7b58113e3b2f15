#include "synchronizer.h"

#include <algorithm>
#include <numeric>
#include <utility>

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

Synchronizer::Synchronizer(BurstReader reader, int antennas)
    : reader_(std::move(reader)),
      matcher_(reader_.longest(), reader_.fewest_periods()),
      reach_(reader_.longest().symbol_start(reader_.longest().symbols) +
             2 * (kEarlier + kDelay) * length()),
      history_(Background::kEpochPeriods * length() + 4 * reach_),
      raw_(antennas, reach_, history_),
      background_(reader_.longest(), antennas, reach_),
      raw_search_(new_search(false)) {}

Synchronizer::Search Synchronizer::new_search(bool whitened) const {
  return {whitened,
          {length(), reader_.fewest_periods(), reader_.longest().periods, antennas()},
          Levels(history_ / length())};
}

VECTORISED Antennas Synchronizer::read(bool whitened, bool mirrored, int64_t first, int count) {
  Antennas x(antennas());
  whitened ? background_.whitened->seek(raw_, first, count, x) : raw_.seek(first, x);
  if (!mirrored) return x;
  Sample* copy = scratch<Carrier>(x.size() * count);
  for (const Sample*& samples : x) {
    conjugate(samples, count, copy);
    samples = copy, copy += count;
  }
  return x;
}

Synchronizer::Found Synchronizer::push(const Antennas& streams, int64_t count, bool last,
                                       const NextSlot& next_slot) {
  raw_.push(streams, count);
  Found found;
  // By then it is known whether the bursts that follow an epoch hide others that reach into it.
  const int wait = Background::kEpochPeriods + 2 * reader_.longest().occupied_length() / length();
  for (Antennas x(antennas()); (next_period_ + 2) * length() <= raw_.end(); next_period_++) {
    if (next_period_ >= epoch_ + wait) examine(epoch_ + Background::kEpochPeriods);
    // As soon as the search has passed a burst, while its samples are still in the cache.
    if (!waiting_.empty()) demodulate_until(next_period_ * length(), next_slot, found);
    if (!excerpts_.empty()) cut_excerpts(next_period_ * length(), false, found);
    search(raw_search_, next_period_, x);
    if (whitened_search_) search(*whitened_search_, next_period_, x);
  }
  demodulate_until(raw_.end(), next_slot, found);
  if (last) {
    while (epoch_ < next_period_) {
      examine(std::min(epoch_ + Background::kEpochPeriods, next_period_));
      demodulate_until(raw_.end(), next_slot, found);
    }
    cut_excerpts(raw_.end(), true, found);
  }
  raw_.keep_tail();
  return found;
}

inline void Synchronizer::search(Search& search, int64_t period, Antennas& x) {
  const int64_t first = (period - 1) * length();
  search.whitened ? background_.whitened->seek(raw_, first, 3 * length(), x) : raw_.seek(first, x);
  const auto repetition = search.detector.next(x);
  search.levels.set(period + 1, search.detector.energy() / length());
  if (repetition) consider(*repetition, search.whitened, period);
}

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
                            antennas, std::nullopt});
  }
}

void Synchronizer::examine(int64_t last_period) {
  const int64_t first = std::exchange(epoch_, last_period);
  while (!heard_.empty() && heard_.front().end < next_period_ * length() - history_)
    heard_.pop_front();
  const bool broken = !std::isfinite(raw_search_.levels.mean(first, last_period - first));
  const auto blocks =
      free_blocks(reader_.longest(), heard_, best_search().levels, first, last_period);
  ask_for_loud_blocks(blocks, first);
  std::vector<Heard> bursts;
  std::copy_if(heard_.begin(), heard_.end(), std::back_inserter(bursts), [&](const Heard& burst) {
    return burst.start >= first * length() && burst.start < last_period * length();
  });
  const bool fresh =
      background_.examine(raw_, raw_search_.levels, blocks, std::move(bursts), broken);
  if (!fresh && (background_.whitened || !whitened_search_)) return;
  // A preamble's taps hold only for the filter that it was found through.
  const auto is_stale = [](const Candidate& each) { return each.whitened && !each.signal; };
  waiting_.erase(std::remove_if(waiting_.begin(), waiting_.end(), is_stale), waiting_.end());
  whitened_search_.reset();
  if (!fresh) return;
  whitened_search_.emplace(new_search(true));
  Antennas x(antennas());
  for (int64_t period = std::max<int64_t>(first - matcher_.span(), -1); period < next_period_;
       period++)
    search(*whitened_search_, period, x);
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

void Synchronizer::demodulate_until(int64_t end, const NextSlot& next_slot, Found& found) {
  while (!waiting_.empty()) {
    const Candidate& next = waiting_.front();
    if (!next.signal) {
      if (!choose_first(end)) return;
      continue;
    }
    const BurstFormat& format = reader_.format_of(*next.signal);
    if (next.preamble.end + format.samples_for(format.symbols) > end) return;
    if (const auto burst = receive(next, next_slot)) found.bursts.push_back(*burst);
    waiting_.pop_front();
  }
}

std::optional<Burst> Synchronizer::receive(const Candidate& candidate, const NextSlot& next_slot) {
  const Signal signal = *candidate.signal;
  const int index = reader_.index_of[signal.code];
  const BurstFormat& format = reader_.format_of(signal);
  const auto heard = std::find_if(heard_.begin(), heard_.end(), [&](const Heard& burst) {
    return burst.preamble_end == candidate.preamble.end;
  });
  const auto from = [&](const Search& search, Sample* slot) {
    const auto x =
        read(search.whitened, candidate.mirrored, heard->start, heard->end - heard->start);
    return reader_.demodulate(x, signal, candidate.preamble.offset, noise_floor(search), slot);
  };
  const int64_t first = heard->start / length(), periods = (heard->end - heard->start) / length();
  if (!whitened_search_ && std::isnan(raw_search_.levels.mean(first, periods))) {
    heard_.erase(heard);  // It will be found again, once the stream has been mended.
    return std::nullopt;
  }
  Sample* slot = next_slot(index);
  Reception reception = from(raw_search_, slot);
  heard->noise = reception.least_noise;
  if (whitened_search_) {
    const size_t elements = size_t(antennas()) * format.symbols * format.subcarriers;
    Sample* spare = scratch<Search>(elements);
    const Reception whitened = from(*whitened_search_, spare);
    const bool raw_is_better = reception.pilot_snr > 1.2 * whitened.pilot_snr;
    if (std::isfinite(whitened.noise) && !(raw_is_better && std::isfinite(reception.noise)))
      reception = whitened, std::copy_n(spare, elements, slot);
  }
  // A signal field that cannot be read is a sign of another burst, too.
  reception.disturbed |= !signal.metric;
  heard->carrier.offset = reception.offset, heard->disturbed = reception.disturbed;
  // Format 1 does not state its user, so its carriers are told apart by their offsets.
  const int unnamed =
      -100 - 2 * int(std::lround(10 * length() * reception.offset)) - candidate.mirrored;
  if (signal.metric) matcher_.track(signal.code ? signal.user : unnamed, heard->carrier);
  repetitions += candidate.metric <= kBeyondDoubt;
  if (reception.disturbed) ask_for_excerpt(heard->start, heard->end);
  return Burst{index, signal, heard->start, heard->carrier, reception.noise, reception.disturbed};
}

// The quietest that the air has lately been, between bursts or under them.
double Synchronizer::noise_floor(const Search& search) const {
  double floor = search.levels.quietest(next_period_ - 2 * Background::kEpochPeriods, next_period_);
  if (search.whitened) return std::min<double>(floor, antennas());  // Its noise has unit power.
  for (const Heard& burst : heard_) floor = std::min(floor, burst.noise);
  return floor;
}

}  // namespace xrpose
