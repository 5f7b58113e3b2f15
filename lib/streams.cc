#include "streams.h"

#include <algorithm>

namespace xrpose {

RawStream::RawStream(int antennas, int reach, int history)
    : reach_(reach), history_(history), kept_(antennas, SampleQueue(reach)), kept_start_(-reach) {}

void RawStream::push(const Antennas& streams, int64_t count) {
  fresh_ = streams, fresh_start_ = end_, end_ += count;
  for (size_t a = 0; a < kept_.size(); a++) {
    kept_[a].append(streams[a], std::min<int64_t>(count, reach_));
  }
}

void RawStream::keep_tail() {
  const int64_t count = end_ - fresh_start_;
  const bool trim = count > history_ || end_ - kept_start_ > 4 * history_;
  for (size_t a = 0; a < kept_.size(); a++) {
    const int64_t copied = count > history_ ? count - history_ : std::min<int64_t>(count, reach_);
    if (count > history_) kept_[a].keep_last(0);
    kept_[a].append(fresh_[a] + copied, count - copied);
    if (trim) kept_[a].keep_last(history_);
  }
  if (trim) kept_start_ = end_ - history_;
  fresh_start_ = end_;
}

VECTORISED Rows RawStream::copy(int64_t first, int count) const {
  if (!blanks) return gather(first, count);
  // A click is far above the quieter of two blocks on each side, which a burst's edge is not.
  constexpr int kBlock = 16;
  constexpr float kClick = 24;
  const int lead = 2 * kBlock + (first & (kBlock - 1)), blocks = (lead + count) / kBlock + 3;
  Rows wide = gather(first - lead, blocks * kBlock), rows(antennas(), count);
  std::vector<float> powers(blocks);
  for (int a = 0; a < antennas(); a++) {
    for (int b = 0; b < blocks; b++) powers[b] = energy(wide[a] + b * kBlock, kBlock) / kBlock;
    for (int b = 2; b + 2 < blocks; b++) {
      const float most = kClick * std::max(std::min(powers[b - 2], powers[b - 1]),
                                           std::min(powers[b + 1], powers[b + 2]));
      if (powers[b] * kBlock <= most) continue;
      std::replace_if(
          wide[a] + b * kBlock, wide[a] + (b + 1) * kBlock,
          [&](Sample x) { return norm(x) > most; }, Sample());
    }
    std::copy_n(wide[a] + lead, count, rows[a]);
  }
  return rows;
}

VECTORISED Rows RawStream::gather(int64_t first, int count) const {
  constexpr float kLargest = 1e15;  // Sums of squares still fit a float.
  Rows rows(antennas(), count);
  Antennas x(antennas());
  const int64_t last = std::min(first + count, end_);
  for (int64_t at = std::max(first, kept_start_); at < last; at += reach_) {
    seek(at, x);
    const int parts = 2 * std::min<int64_t>(reach_, last - at);
    for (size_t a = 0; a < x.size(); a++) {
      const float* in = reinterpret_cast<const float*>(x[a]);
      float* __restrict out = reinterpret_cast<float*>(rows[a] + (at - first));
      for (int i = 0; i < parts; i++) out[i] = std::abs(in[i]) < kLargest ? in[i] : 0;
    }
  }
  return rows;
}

void WhitenedStream::seek(const RawStream& raw, int64_t sample, int count, Antennas& x) {
  constexpr int kAhead = 1024;
  const int64_t held = filtered_[0].size();
  const bool apart = sample < start_ || sample > start_ + held;
  if (apart || sample - start_ > 3 * reach_) {
    const int64_t dropped = apart ? held : sample - start_ - reach_;
    for (auto& row : filtered_) row.keep_last(held - dropped);
    start_ = apart ? sample : start_ + dropped;
  }
  if (const int64_t end = start_ + filtered_[0].size(); sample + count > end) {
    const int more = std::max(sample + count, std::min(end + kAhead, raw.end())) - end;
    const Rows rows = copy(raw, end, more);
    for (size_t a = 0; a < x.size(); a++) filtered_[a].append(rows[a], more);
  }
  for (size_t a = 0; a < x.size(); a++) x[a] = filtered_[a].at(sample - start_);
}

Rows WhitenedStream::copy(const RawStream& raw, int64_t first, int count) const {
  const int order = whitener.order(), whole = rounded_up(count, Whitener::kStep);
  return whitener.apply(raw.copy(first - order, whole + order).antennas(), whole);
}

}  // namespace xrpose
