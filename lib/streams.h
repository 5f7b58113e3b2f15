// The antennas' recent samples, as they came and whitened.
#pragma once

#include "whitening.h"

namespace xrpose {

// Samples that are added at the back and dropped at the front. A vector of complex numbers would
// copy them one by one.
class SampleQueue {
 public:
  explicit SampleQueue(size_t zeros = 0) : parts_(2 * zeros) {}

  int64_t size() const { return parts_.size() / 2; }
  const Sample* at(int64_t index) const {
    return reinterpret_cast<const Sample*>(parts_.data()) + index;
  }
  void append(const Sample* first, int64_t count) {
    parts_.insert(parts_.end(), reinterpret_cast<const float*>(first),
                  reinterpret_cast<const float*>(first + count));
  }
  void keep_last(int64_t count) { parts_.erase(parts_.begin(), parts_.end() - 2 * count); }

 private:
  std::vector<float> parts_;
};

// Fresh samples are read where they lie. Only what may be needed later is copied.
class RawStream {
 public:
  // Keeps `history` samples. Zeros stand for the `reach` before the first.
  RawStream(int antennas, int reach, int history);

  void push(const Antennas& streams, int64_t count);
  // To be called before the samples that were pushed go away.
  void keep_tail();

  // Points `x` at a sample, after which `reach` can be read, or as many as have come.
  void seek(int64_t sample, Antennas& x) const {
    for (size_t a = 0; a < x.size(); a++) {
      x[a] = sample < fresh_start_ ? kept_[a].at(sample - kept_start_)
                                   : fresh_[a] + (sample - fresh_start_);
    }
  }
  // Any number of samples. Zeros stand for those that are not finite, or have not come.
  Rows copy(int64_t first, int count) const;

  int antennas() const { return kept_.size(); }
  int64_t end() const { return end_; }

  bool blanks = false;  // Whether copies have zeros for clicks too, as from sparks or a loose plug.

 private:
  Rows gather(int64_t first, int count) const;

  int reach_, history_;
  // The end of earlier streams and the start of the fresh one, and where each begins.
  std::vector<SampleQueue> kept_;
  Antennas fresh_;
  int64_t kept_start_, fresh_start_ = 0, end_ = 0;
};

// Filters samples when they are first read.
class WhitenedStream {
 public:
  WhitenedStream(Whitener whitener, int antennas, int reach)
      : whitener(std::move(whitener)), reach_(reach), filtered_(antennas) {}

  // Points `x` at `count` samples, up to `reach`. They last until the next call.
  void seek(const RawStream& raw, int64_t sample, int count, Antennas& x);
  Rows copy(const RawStream& raw, int64_t first, int count) const;

  Whitener whitener;

 private:
  int reach_;
  std::vector<SampleQueue> filtered_;
  int64_t start_ = 0;
};

}  // namespace xrpose
