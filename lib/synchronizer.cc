#include "synchronizer.h"

#include <algorithm>
#include <utility>

namespace xrpose {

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

std::optional<Rows> Synchronizer::whiten(const Antennas& x, int count) const {
  if (!background_.steady()) return std::nullopt;
  RawStream other(antennas(), reach_, history_);
  other.blanks = raw_.blanks;
  other.push(x, count);
  return background_.whitened->copy(other, 0, count);
}

inline void Synchronizer::search(Search& search, int64_t period, Antennas& x) {
  const int64_t first = (period - 1) * length();
  search.whitened ? background_.whitened->seek(raw_, first, 3 * length(), x) : raw_.seek(first, x);
  const auto repetition = search.detector.next(x);
  search.levels.set(period + 1, search.detector.energy() / length());
  if (repetition) consider(*repetition, search.whitened, period);
}

void Synchronizer::examine(int64_t last_period) {
  const int64_t first = std::exchange(epoch_, last_period);
  while (!heard_.empty() && heard_.front().end < next_period_ * length() - history_)
    heard_.pop_front();
  const bool clicks = raw_search_.levels.has_click(first, last_period);
  const bool broken = clicks || !std::isfinite(raw_search_.levels.mean(first, last_period - first));
  raw_.blanks = clicks || (raw_.blanks && background_.whitened);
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
  const int64_t first = std::max<int64_t>(heard->start / length(), 0);
  if (!whitened_search_ &&
      !std::isfinite(raw_search_.levels.mean(first, heard->end / length() - first))) {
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
  repetitions += !candidate.counted;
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
