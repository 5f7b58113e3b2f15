// From a stream of samples on each antenna to the slot in each burst.
#pragma once

#include "background.h"
#include "burst_reader.h"

namespace xrpose {

// Searches the samples as they came. While there is interference it also searches them whitened,
// and takes each burst from the stream in which it is better, so that whitening never does harm.
class Synchronizer {
 public:
  Synchronizer(BurstReader reader, int antennas);

  // Samples that may hold more bursts than were found in them.
  struct Excerpt {
    int64_t start;
    int count;
    Rows samples;                   // Whitened, if interference is steady.
    std::vector<Carrier> carriers;  // Those that bursts are expected on.
    double floor;                   // The noise, summed over antennas.
  };
  struct Found {
    std::vector<Burst> bursts;
    std::vector<Excerpt> excerpts;
  };

  // Takes `count` more samples, and returns what is now complete. With `last` it does not wait for
  // more to decide about interference.
  Found push(const Antennas& streams, int64_t count, bool last, const NextSlot& next_slot);

  // Other samples through the present filter, if interference is steady.
  std::optional<Rows> whiten(const Antennas& x, int count) const;

  int antennas() const { return raw_.antennas(); }
  const BurstReader& reader() const { return reader_; }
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
    bool counted;               // Whether that is among `repetitions` already.
    std::vector<int> antennas;  // Those that `preamble` was found on.
    std::optional<Signal> signal;
  };
  struct Span {
    int64_t from, to;
  };

  int length() const { return reader_.longest().period_length(); }
  // Preambles that end so close are one. A wrong carrier can move the end by half a period.
  int same_within() const { return length() * 5 / 8; }
  Search new_search(bool whitened) const;
  // The search that is not misled by interference.
  const Search& best_search() const { return whitened_search_ ? *whitened_search_ : raw_search_; }
  // The one that is not misled by steady interference, and has all that comes and goes.
  const Search& steady_search() const { return background_.steady() ? best_search() : raw_search_; }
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

  int longest_excerpt() const { return history_ - reach_; }
  void ask_for_loud_blocks(std::vector<int64_t> blocks, int64_t epoch);
  void ask_for_excerpt(int64_t start, int64_t end);
  void cut_excerpts(int64_t end, bool last, Found& found);

  BurstReader reader_;
  Matcher matcher_;
  int reach_, history_;
  RawStream raw_;
  Background background_;
  Search raw_search_;
  std::optional<Search> whitened_search_;
  int64_t next_period_ = -1, epoch_ = 0;  // The latter is the first period not yet examined.
  std::deque<Candidate> waiting_;         // In the order of their preambles' ends.
  std::deque<Heard> heard_;
  std::deque<Span> excerpts_;  // Those that wait for their last samples.
  Span last_cut_{};
};

}  // namespace xrpose
