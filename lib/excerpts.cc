// The synchronizer's choice of the samples that deserve a second look.
#include "synchronizer.h"

namespace xrpose {
namespace {

// Above the noise floor, and as a share of the epoch's mean, which matters where there is no noise.
constexpr double kLoud = 1.8, kLeastShare = 1e-3;

}  // namespace

void Synchronizer::ask_for_excerpt(int64_t start, int64_t end) {
  // With room for any burst that overlaps those samples.
  const int margin = reader_.longest().occupied_length() + 2 * length();
  const Span span{std::max<int64_t>(start - margin, 0), end + margin};
  if (!excerpts_.empty()) {
    Span& last = excerpts_.back();
    const Span both{std::min(last.from, span.from), std::max(last.to, span.to)};
    if (start < last.to && end > last.from && both.to - both.from <= longest_excerpt()) {
      last = both;
      return;
    }
  }
  excerpts_.push_back(span);
}

void Synchronizer::ask_for_loud_blocks(std::vector<int64_t> blocks, int64_t epoch) {
  const Search& search = steady_search();
  const double mean = search.levels.mean(epoch, epoch_ - epoch);
  if (blocks.empty() || !(search.levels.mean(blocks[0], kBlockPeriods) > kLeastShare * mean))
    return;
  const double least = std::max(kLoud * noise_floor(search), kLeastShare * mean);
  std::sort(blocks.begin(), blocks.end());
  for (const int64_t block : blocks) {
    const bool is_cut =
        block * length() >= last_cut_.from && (block + kBlockPeriods) * length() <= last_cut_.to;
    if (!is_cut && search.levels.mean(block, kBlockPeriods) > least)
      ask_for_excerpt(block * length(), (block + kBlockPeriods) * length());
  }
}

void Synchronizer::cut_excerpts(int64_t end, bool last, Found& found) {
  const int longest = reader_.longest().occupied_length();
  for (; !excerpts_.empty() && (last || excerpts_.front().to <= end); excerpts_.pop_front()) {
    Span& span = excerpts_.front();
    // A hidden burst may hide another, which goes on.
    const Search& search = steady_search();
    const auto explains = [&](const Heard& burst) {
      return burst.start < span.to && span.to < burst.end + 2 * length();
    };
    if (!last && span.to - span.from + longest <= longest_excerpt() &&
        search.levels.mean(span.to / length() - 2, 2) > kLoud * noise_floor(search) &&
        std::none_of(heard_.begin(), heard_.end(), explains)) {
      span.to += longest;
      return;
    }
    const int64_t from = std::max(span.from, end - history_ + reach_ / 4);
    const int count = std::min(span.to, end) - from;
    if (count <= 0) continue;
    Rows samples =
        search.whitened ? background_.whitened->copy(raw_, from, count) : raw_.copy(from, count);
    last_cut_ = span;
    found.excerpts.push_back(
        {from, count, std::move(samples), matcher_.expected(), noise_floor(search)});
  }
}

}  // namespace xrpose
