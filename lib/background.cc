#include "background.h"

#include <algorithm>

namespace xrpose {
namespace {

constexpr size_t kFewBlocks = 4;
// A tone reaches this at a ninth of the noise's power, and a jammer on two antennas at the noise's.
constexpr double kMostColour = 0.25;
// Of an antenna's noise over the median antenna's, and of a whitened antenna's over 1.
constexpr double kMostImbalance = 3, kMostWhitened = 1.6;
// What is left of a preamble when a period is taken from the next, and what rounding leaves.
constexpr double kPreambleResidue = 3e-3, kRounding = 1e-5;
// In epochs: how long a filter outlasts its interferer at most, and for each epoch that had it.
constexpr int kLongestPatience = 128, kPatience = 8;
constexpr int kLongestCollision = 4, kMostUntested = 16;
constexpr double kRise = 1.25;

inline bool has_colour(const Covariance& covariance, int count) {
  return covariance.colour() > kMostColour + 2.0 * covariance.size / count;
}

inline std::vector<double> sorted_powers(const Covariance& covariance) {
  std::vector<double> powers;
  for (int a = 0; a < covariance.antennas; a++) powers.push_back(covariance.power(a));
  std::sort(powers.begin(), powers.end());
  return powers;
}

}  // namespace

Background::Background(const BurstFormat& longest, int antennas, int reach)
    : length_(longest.period_length()),
      antennas_(antennas),
      // The filter must fit the cyclic prefix. More antennas need less of the past.
      order_(std::min({std::max(48 / antennas, 3), longest.prefix * 5 / 6, length_ / 2})),
      reach_(reach) {}

bool Background::examine(const RawStream& raw, const Levels& levels,
                         const std::vector<int64_t>& blocks, std::vector<Heard> bursts,
                         bool broken) {
  // Where the air is never silent, preambles must do. Those of collisions are the last resort.
  const auto is_needless = [&](const Heard& burst) {
    return blocks.size() >= kFewBlocks || (burst.disturbed && skipped_ < kLongestCollision);
  };
  bursts.erase(std::remove_if(bursts.begin(), bursts.end(), is_needless), bursts.end());
  const size_t count = blocks.size() + bursts.size();
  if (!count) return skipped_++, false;
  skipped_ = 0, examined_ = std::min(examined_ + 1, kLongestPatience);
  const auto stretch = [&](size_t i) {
    return i < blocks.size() ? silence(raw, blocks[i])
                             : under_preamble(raw, bursts[i - blocks.size()]);
  };

  // On clean air the test is worth its time only now and then, or when the noise has risen.
  const double level = blocks.empty() ? bursts[0].noise : levels.mean(blocks[0], kBlockPeriods);
  if (!whitened && !broken && level < kRise * white_level_ && ++untested_ < kMostUntested)
    return false;
  untested_ = 0, white_level_ = 0;
  const Stretch loudest = stretch(0);
  if (!broken && is_white(loudest)) {
    coloured_in_a_row_ = 0, white_level_ = level;
    if (whitened && ++white_in_a_row_ > kPatience * coloured_) whitened.reset(), coloured_ = 0;
    return false;
  }
  white_in_a_row_ = 0, coloured_ = std::min(coloured_ + 1, kLongestPatience / kPatience);
  coloured_in_a_row_ = std::min(coloured_in_a_row_ + 1, kLongestPatience);
  if (whitened && is_whitened(loudest)) return false;

  Covariance covariance(antennas_, order_);
  for (size_t i = 0; i < count; i++) add(stretch(i), 1.0 / count, covariance);
  const double mean = covariance.power() / antennas_;
  for (int a = 0; a < antennas_; a++) {
    const double own = covariance.power(a);
    covariance.load(a, kRounding * (own > 0 ? own : mean > 0 ? mean : 1));
  }
  whitened.emplace(Whitener(covariance), antennas_, reach_);
  return true;
}

VECTORISED Background::Stretch Background::silence(const RawStream& raw, int64_t period) const {
  const int count = kBlockPeriods * length_;
  Stretch stretch{raw.copy(period * length_ - order_, count + order_), {}};
  for (int a = 0; a < antennas_; a++) {
    Sample* row = stretch.samples[a];
    const Sample dc = sum(row, count) / float(count);
    for (int i = 0; i < count + order_; i++) row[i] -= dc;
    stretch.loading.push_back(kRounding * norm(dc));
  }
  return stretch;
}

VECTORISED Background::Stretch Background::under_preamble(const RawStream& raw,
                                                          const Heard& burst) const {
  const int count = burst.preamble_end - burst.start - 2 * length_;
  const Rows preamble = raw.copy(burst.start + length_ * 3 / 4, count + length_);
  const double offset = burst.carrier.mirrored ? -burst.carrier.offset : burst.carrier.offset;
  const Sample turn(std::polar(1.0, -kTurn * offset * length_));
  Stretch stretch{Rows(antennas_, count), {}};
  for (int a = 0; a < antennas_; a++) {
    Sample* row = stretch.samples[a];
    unrepeated(preamble[a], 0, length_, turn, count, row);
    const Sample dc = sum(row, count) / float(count);
    for (int i = 0; i < count; i++) row[i] -= dc;
    const double power = energy(preamble[a], count) - norm(sum(preamble[a], count)) / count;
    stretch.loading.push_back(
        (kPreambleResidue * std::max(power, 0.0) + kRounding * energy(preamble[a], count)) / count);
  }
  restore_tones(preamble, offset, stretch.samples);
  return stretch;
}

// Such a tone makes one line of the preamble's spectrum stand out as no echo can.
void Background::restore_tones(const Rows& preamble, double offset, Rows& differences) const {
  const int count = preamble.length();
  const auto turn = tuning(offset, count);
  Rows lines(antennas_, length_), tuned(1, count);
  for (int a = 0; a < antennas_; a++) {
    tune(preamble[a], sum(preamble[a], count) / float(count), turn.data(), count, tuned[0],
         1.f / count);
    for (int at = 0; at < count; at += length_) xrpose::add(tuned[0] + at, length_, lines[a]);
  }
  Fft(length_).forward(lines[0], antennas_);
  std::vector<float> powers(length_);
  for (int a = 0; a < antennas_; a++) {
    for (int k = 0; k < length_; k++) powers[k] += norm(lines[a][k]);
  }
  const float typical = median(powers);
  for (int k = 0; k < length_; k++) {
    const float beside = std::max(powers[(k + 1) % length_], powers[(k + length_ - 1) % length_]);
    if (powers[k] < 6 * typical || powers[k] <= 4 * beside) continue;
    const auto tone = tuning(-offset - double(k) / length_, differences.length());
    for (int a = 0; a < antennas_; a++) {
      for (int i = 0; i < differences.length(); i++) differences[a][i] += lines[a][k] * tone[i];
    }
  }
}

void Background::add(const Stretch& stretch, double weight, Covariance& covariance) const {
  const int count = (stretch.samples.length() - order_) / 4 * 4;
  covariance.add(stretch.samples.antennas(), count, weight / count);
  for (int a = 0; a < antennas_; a++) covariance.load(a, weight * stretch.loading[a]);
}

bool Background::is_white(const Stretch& stretch) const {
  Covariance covariance(antennas_, order_);
  add(stretch, 1, covariance);
  if (has_colour(covariance, stretch.samples.length())) return false;
  // An antenna's loading follows its bursts' power, and is no noise.
  for (int a = 0; a < antennas_; a++) covariance.load(a, -stretch.loading[a]);
  const auto powers = sorted_powers(covariance);
  const double loading = *std::max_element(stretch.loading.begin(), stretch.loading.end());
  return powers.back() <= kMostImbalance * (powers[(antennas_ - 1) / 2] + loading);
}

bool Background::is_whitened(const Stretch& stretch) const {
  const int count = (stretch.samples.length() - order_) / Whitener::kStep * Whitener::kStep;
  const Stretch out{whitened->whitener.apply(stretch.samples.antennas(), count),
                    std::vector<double>(antennas_)};
  Covariance covariance(antennas_, order_);
  add(out, 1, covariance);
  return !has_colour(covariance, count) && sorted_powers(covariance).back() < kMostWhitened;
}

}  // namespace xrpose
