// From a stream of samples on each antenna to the slot in each burst.
#pragma once

#include <functional>

#include "background.h"
#include "signal_field.h"
#include "slot.h"

namespace xrpose {

// Searches the samples as they came. While there is interference it also searches them whitened,
// and takes each burst from the stream in which it is better, so that whitening never does harm.
class Synchronizer {
 public:
  // The formats differ only in their numbers of periods and symbols, and the first has the most of
  // both. `format_of` has the index of each signal code's format. See Pilots for `basis`.
  Synchronizer(std::vector<BurstFormat> formats, SignalField signal_field,
               std::vector<int> format_of, Rows basis, int antennas);

  struct Burst {
    int format;
    Signal signal;
    int64_t start;
    Carrier carrier;
    double noise;
    bool disturbed;
  };
  // Samples that may hold more bursts than were found in them.
  struct Excerpt {
    int64_t start;
    int count;
    Rows samples;  // Whitened, if interference is steady.
  };
  struct Found {
    std::vector<Burst> bursts;
    std::vector<Excerpt> excerpts;
  };
  // Gives room for a slot of a format.
  using NextSlot = std::function<Sample*(int)>;

  // Takes `count` more samples, and returns what is now complete. With `last` it does not wait for
  // more to decide about interference.
  Found push(const Antennas& streams, int64_t count, bool last, const NextSlot& next_slot);

  int antennas() const { return raw_.antennas(); }
  const std::vector<BurstFormat>& formats() const { return formats_; }
  // Those that were beyond doubt, or that led to a burst.
  int64_t repetitions = 0;

 private:
  struct Search {
    bool whitened;
    RepetitionDetector detector;
    Levels levels;
  };
  struct Candidate {
    Preamble preamble;
    bool mirrored, whitened;
    double metric;              // Of its repetition.
    std::vector<int> antennas;  // Those that `preamble` was found on.
    std::optional<Signal> signal;
  };
  struct Span {
    int64_t from, to;
  };

  int length() const { return formats_[0].period_length(); }
  // Preambles that end so close are one. A wrong carrier can move the end by half a period.
  int same_within() const { return length() * 5 / 8; }
  Search new_search(bool whitened) const;
  // The search that is not misled by interference.
  const Search& best_search() const { return whitened_search_ ? *whitened_search_ : raw_search_; }
  // The samples last until the next call.
  Antennas read(bool whitened, bool mirrored, int64_t first, int count);

  void search(Search& search, int64_t period, Antennas& x);
  void consider(const Repetition& repetition, bool whitened, int64_t period);
  // Whitens the background of the next epoch, and searches that epoch again if the filter is new.
  void examine(int64_t last_period);
  // Leaves the best of the candidates that vie for the first place. False if that must wait.
  bool choose_first(int64_t end);
  std::optional<Signal> read_signal(const Candidate& candidate);
  void demodulate_until(int64_t end, const NextSlot& next_slot, Found& found);
  std::optional<Burst> receive(const Candidate& candidate, const NextSlot& next_slot);
  double noise_floor(const Search& search) const;

  void ask_for_excerpt(int64_t start, int64_t end);
  void cut_excerpts(int64_t end, bool last, Found& found);

  std::vector<BurstFormat> formats_;
  SignalField signal_field_;
  std::vector<int> format_of_;
  Rows basis_;
  Matcher matcher_;
  int reach_, history_;
  RawStream raw_;
  Background background_;
  Search raw_search_;
  std::optional<Search> whitened_search_;
  int64_t next_period_ = -1, epoch_ = 0;  // The latter is the first period not yet examined.
  std::deque<Candidate> waiting_;         // In the order of their preambles' ends.
  std::deque<Heard> heard_;
  // The ends of clear repetitions that may lead to no burst, and whether each is beyond doubt.
  std::deque<std::pair<int64_t, bool>> unexplained_;
  std::deque<Span> excerpts_;
};

}  // namespace xrpose
