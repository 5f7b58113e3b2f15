#include "activity.h"

namespace xrpose {

float Levels::mean(int64_t first, int periods) const {
  float total = 0;
  for (int i = 0; i < periods; i++) total += at(first + i);
  return total / periods;
}

bool Levels::has_click(int64_t first, int64_t last) const {
  constexpr float kClick = 3;
  for (int64_t period = first; period < last; period++) {
    if (at(period) > kClick * at(period - 1) && at(period) > kClick * at(period + 1)) return true;
  }
  return false;
}

float Levels::quietest(int64_t first, int64_t last) const {
  constexpr int kPeriods = 4;
  float least = INFINITY;
  for (int64_t period = std::max<int64_t>(first, 0); period + kPeriods <= last; period += kPeriods)
    least = std::min(least, mean(period, kPeriods));
  return least;
}

std::vector<int64_t> free_blocks(const BurstFormat& longest, const std::deque<Heard>& heard,
                                 const Levels& levels, int64_t first, int64_t last) {
  const int length = longest.period_length();
  std::vector<int64_t> blocks;
  float loudest = 0;
  for (int64_t period = first; period + kBlockPeriods <= last; period += kBlockPeriods) {
    const auto reaches = [&](const Heard& burst) {
      const int margin = length + (burst.disturbed ? longest.occupied_length() : 0);
      return burst.start - margin < (period + kBlockPeriods) * length &&
             burst.end + margin > period * length;
    };
    if (std::any_of(heard.begin(), heard.end(), reaches)) continue;
    blocks.push_back(period);
    if (const float level = levels.mean(period, kBlockPeriods); level > loudest)
      loudest = level, std::swap(blocks.front(), blocks.back());
  }
  return blocks;
}

}  // namespace xrpose
