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

inline int fewest_periods(const std::vector<BurstFormat>& formats) {
  int periods = formats[0].periods;
  for (const auto& format : formats) periods = std::min(periods, format.periods);
  return periods;
}

}  // namespace

Synchronizer::Synchronizer(std::vector<BurstFormat> formats, SignalField signal_field,
                           std::vector<int> format_of, Rows basis, int antennas)
    : formats_(std::move(formats)),
      signal_field_(std::move(signal_field)),
      format_of_(std::move(format_of)),
      basis_(std::move(basis)),
      matcher_(formats_[0], fewest_periods(formats_)),
      reach_(formats_[0].symbol_start(formats_[0].symbols) + 2 * (kEarlier + kDelay) * length()),
      history_(Background::kEpochPeriods * length() + 4 * reach_),
      raw_(antennas, reach_, history_),
      background_(formats_[0], antennas, reach_),
      raw_search_(new_search(false)) {}

Synchronizer::Search Synchronizer::new_search(bool whitened) const {
  return {whitened,
          {length(), fewest_periods(formats_), formats_[0].periods, antennas()},
          Levels(history_ / length())};
}

VECTORISED Antennas Synchronizer::read(bool whitened, bool mirrored, int64_t first, int count) {
  Antennas x(antennas());
  whitened ? background_.whitened->seek(raw_, first, count, x) : raw_.seek(first, x);
  if (!mirrored) return x;
  Sample* copy = scratch<Carrier>(x.size() * count);
  for (const Sample*& samples : x) {
    for (int i = 0; i < count; i++) copy[i] = conj(samples[i]);
    samples = copy, copy += count;
  }
  return x;
}

Synchronizer::Found Synchronizer::push(const Antennas& streams, int64_t count, bool last,
                                       const NextSlot& next_slot) {
  raw_.push(streams, count);
  Found found;
  // By then it is known whether the bursts that follow an epoch hide others that reach into it.
  const int wait = Background::kEpochPeriods + 2 * formats_[0].occupied_length() / length();
  for (Antennas x(antennas()); (next_period_ + 2) * length() <= raw_.end(); next_period_++) {
    if (next_period_ >= epoch_ + wait) examine(epoch_ + Background::kEpochPeriods);
    // As soon as the search has passed a burst, while its samples are still in the cache.
    if (!waiting_.empty()) demodulate_until(next_period_ * length(), next_slot, found);
    if (!excerpts_.empty() || !unexplained_.empty())
      cut_excerpts(next_period_ * length(), false, found);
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
  search.levels[period + 1] = search.detector.energy();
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
  if (period == next_period_ && whitened == best_search().whitened && repetition.metric > kClear)
    unexplained_.push_back({end, repetition.metric > kBeyondDoubt});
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
  const bool fresh =
      background_.examine(raw_, first, last_period, best_search().levels, heard_, broken);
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
  const int until_signal = formats_[0].samples_for(signal_field_.symbol + 1);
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
  const BurstFormat& format = formats_[format_of_[best.signal->code]];
  const int64_t at = best.preamble.end;
  heard_.push_back({at - format.preamble_length(),
                    at,
                    at + until_signal,
                    at + format.samples_for(format.symbols),
                    {best.preamble.offset, best.mirrored}});
  waiting_.push_front(std::move(best));
  return true;
}

VECTORISED std::optional<Signal> Synchronizer::read_signal(const Candidate& candidate) {
  const BurstFormat& format = formats_[0];
  const Preamble& preamble = candidate.preamble;
  const int size = format.subcarriers, length = format.period_length();
  const int count = candidate.antennas.size();
  const int64_t start = preamble.end + format.samples_for(signal_field_.symbol + 1) - size;
  const Antennas x =
      chosen(read(candidate.whitened, candidate.mirrored, start, size), candidate.antennas);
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
  if (candidate.metric > kClear && preamble.periods == format.periods) return Signal{0, 0, 0};
  return std::nullopt;
}

void Synchronizer::demodulate_until(int64_t end, const NextSlot& next_slot, Found& found) {
  while (!waiting_.empty()) {
    const Candidate& next = waiting_.front();
    if (!next.signal) {
      if (!choose_first(end)) return;
      continue;
    }
    const BurstFormat& format = formats_[format_of_[next.signal->code]];
    if (next.preamble.end + format.samples_for(format.symbols) > end) return;
    if (const auto burst = receive(next, next_slot)) found.bursts.push_back(*burst), repetitions++;
    waiting_.pop_front();
  }
}

std::optional<Synchronizer::Burst> Synchronizer::receive(const Candidate& candidate,
                                                         const NextSlot& next_slot) {
  const Signal signal = *candidate.signal;
  const int index = format_of_[signal.code];
  const BurstFormat& format = formats_[index];
  const auto heard = std::find_if(heard_.begin(), heard_.end(), [&](const Heard& burst) {
    return burst.preamble_end == candidate.preamble.end;
  });
  const Pilots pilots{signal_field_.symbol, signal_field_.pilots_of(signal), basis_};
  const auto from = [&](const Search& search, Sample* slot) {
    const auto x =
        read(search.whitened, candidate.mirrored, heard->start, heard->end - heard->start);
    return demodulate(format, x, candidate.preamble.offset, signal.metric ? &pilots : nullptr,
                      noise_floor(search), slot);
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
  heard->carrier.offset = reception.offset, heard->disturbed = reception.disturbed;
  // Format 1 does not state its user, so its carriers are told apart by their offsets.
  const int unnamed =
      -100 - 2 * int(std::lround(10 * length() * reception.offset)) - candidate.mirrored;
  if (signal.metric) matcher_.track(signal.code ? signal.user : unnamed, heard->carrier);
  if (reception.disturbed) ask_for_excerpt(heard->start, heard->end);
  return Burst{index, signal, heard->start, heard->carrier, reception.noise, reception.disturbed};
}

// The quietest that the air has lately been, between bursts or under them.
double Synchronizer::noise_floor(const Search& search) const {
  constexpr int kPeriods = 4;
  // The whitened stream's noise has unit power, if the air is never silent.
  double floor = search.whitened ? antennas() : INFINITY;
  const int64_t first = std::max<int64_t>(next_period_ - 2 * Background::kEpochPeriods, 0);
  for (int64_t period = first; period + kPeriods <= next_period_; period += kPeriods)
    floor = std::min<double>(floor, search.levels.mean(period, kPeriods) / length());
  for (const Heard& burst : heard_) floor = search.whitened ? floor : std::min(floor, burst.noise);
  return floor;
}

// With room for any burst that overlaps the samples from `start` to `end`.
void Synchronizer::ask_for_excerpt(int64_t start, int64_t end) {
  const int margin = formats_[0].occupied_length() + 2 * length();
  const Span span{std::max<int64_t>(start - margin, 0), end + margin};
  if (!excerpts_.empty()) {
    Span& last = excerpts_.back();
    const Span both{std::min(last.from, span.from), std::max(last.to, span.to)};
    if (start < last.to && end > last.from && both.to - both.from <= history_ - reach_) {
      last = both;
      return;
    }
  }
  excerpts_.push_back(span);
}

void Synchronizer::cut_excerpts(int64_t end, bool last, Found& found) {
  const int longest = formats_[0].occupied_length();
  const auto any_heard = [&](auto test) { return std::any_of(heard_.begin(), heard_.end(), test); };
  for (; !unexplained_.empty(); unexplained_.pop_front()) {
    const auto [at, beyond_doubt] = unexplained_.front();
    if (!last && at + longest > end) break;
    const auto explains = [&, at = at, sure = beyond_doubt](const Heard& burst) {
      return std::abs(burst.preamble_end - at) <= (kEarlier + 1) * length() ||
             (!sure && at > burst.start && at < burst.end);
    };
    if (any_heard(explains)) continue;
    repetitions += beyond_doubt;
    ask_for_excerpt(at - formats_[0].preamble_length(), at + longest / 2);
  }
  for (; !excerpts_.empty() && (last || excerpts_.front().to <= end); excerpts_.pop_front()) {
    Span& span = excerpts_.front();
    // A hidden burst may hide another, which goes on.
    const double level = best_search().levels[span.to / length() - 1] / length();
    if (!last && span.to - span.from + longest <= history_ - reach_ &&
        level > 4 * noise_floor(best_search()) && !any_heard([&](const Heard& burst) {
          return burst.start < span.to && span.to < burst.end + 2 * length();
        })) {
      span.to += longest;
      return;
    }
    const int64_t from = std::max(span.from, end - history_ + reach_ / 2);
    const int count = std::min(span.to, end) - from;
    if (count <= 0) continue;
    found.excerpts.push_back({from, count,
                              background_.steady() ? background_.whitened->copy(raw_, from, count)
                                                   : raw_.copy(from, count)});
  }
}

}  // namespace xrpose
