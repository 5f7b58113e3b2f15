#include <algorithm>

#include "acquisition.h"

namespace xrpose {
namespace {

// In lines of the preamble's spectrum, which are two subcarriers apart: the largest offset that is
// searched, and how far a user's may be from its last.
constexpr double kRange = 2.75, kSameCarrier = 0.1;
// So many lines of offset smear a period's delay profile only a little.
constexpr double kClose = 0.25;
// How sharp a carrier's delay profile must be beside the sharpest, if it is expected and if not.
constexpr float kSharpIfExpected = 0.25, kSharp = 0.7;
// Noise seldom passes a repetition's threshold by this factor.
constexpr double kWideMargin = 2;

inline bool are_within(Carrier a, Carrier b, double offset) {
  return a.mirrored == b.mirrored && std::abs(a.offset - b.offset) <= offset;
}

}  // namespace

void Matcher::track(int user, Carrier carrier) { tracked_[user] = carrier; }

std::vector<Carrier> Matcher::expected() const {
  std::vector<Carrier> carriers{{0, false}};
  for (const auto& entry : tracked_) {
    const auto is_close = [&](Carrier other) {
      return are_within(other, entry.second, kClose / length_);
    };
    if (std::none_of(carriers.begin(), carriers.end(), is_close)) carriers.push_back(entry.second);
  }
  return carriers;
}

bool Matcher::expects(Carrier carrier) const {
  const auto is_same = [&](auto& entry) {
    return are_within(carrier, entry.second, kSameCarrier / length_);
  };
  return are_within(carrier, {0, false}, 0.5 / length_) ||
         std::any_of(tracked_.begin(), tracked_.end(), is_same);
}

// A whole line of offset moves the period's spectrum by one place, and the wrong sense mirrors it.
// Either smears the delay profile, which is therefore rated by the sum of its squared powers.
VECTORISED std::vector<Carrier> Matcher::carriers(const Antennas& x,
                                                  const Repetition& repetition) const {
  const int length = length_, antennas = x.size(), count = (repetition.periods - 2) * length;
  const double fraction = arg(repetition.turn) / kTurn;
  // All that lie in range, or if noise could well have made the repetition, those that are
  // expected.
  std::vector<Carrier> all;
  for (const bool mirrored : {false, true}) {
    const double own = mirrored ? -fraction : fraction;
    for (int lines = std::ceil(-kRange - own); lines + own <= kRange; lines++) {
      const Carrier carrier{(own + lines) / length, mirrored};
      if (repetition.margin > kWideMargin || expects(carrier)) all.push_back(carrier);
    }
  }
  if (all.size() <= 1) return all;

  Rows spectra(antennas, length), taps(all.size() * antennas, length);
  fold(x, core(repetition.periods), count, fraction / length, spectra[0]);
  fft_.forward(spectra[0], antennas);
  Rows twice(2, 2 * length);  // A spectrum twice over, as it is and mirrored.
  for (int a = 0; a < antennas; a++) {
    for (int k = 0; k < 2 * length; k++)
      twice[0][k] = spectra[a][k & (length - 1)], twice[1][k] = conj(spectra[a][-k & (length - 1)]);
    for (size_t c = 0; c < all.size(); c++) {
      const int lines =
          std::lround(all[c].offset * length + (all[c].mirrored ? fraction : -fraction));
      tune(twice[all[c].mirrored] + (lines & (length - 1)), 0, filter_.data(), length,
           taps[c * antennas + a]);
    }
  }
  fft_.inverse(taps[0], taps.rows());

  const float scale = 1 / energy(spectra[0], antennas * length);
  std::vector<std::vector<float>> profiles(all.size(), std::vector<float>(length));
  std::vector<float> sharpness(all.size());
  for (size_t c = 0; c < all.size(); c++) {
    for (int a = 0; a < antennas; a++) {
      for (int i = 0; i < length; i++) profiles[c][i] += norm(taps[c * antennas + a][i]) * scale;
    }
    for (const float power : profiles[c]) sharpness[c] += power * power;
  }
  const float sharpest = *std::max_element(sharpness.begin(), sharpness.end());
  std::vector<Carrier> likely;
  for (size_t c = 0; c < all.size(); c++) {
    if (!(sharpness[c] > kSharpIfExpected * sharpest)) continue;
    // Among so many carriers, noise would too often pass the test that one has to pass.
    const auto stands_out = [&] {
      const float peak = *std::max_element(profiles[c].begin(), profiles[c].end());
      return peak > median(profiles[c]) * (1 + 8 / std::sqrt(antennas) + 16.0 / antennas);
    };
    if (expects(all[c]) || (sharpness[c] > kSharp * sharpest && stands_out()))
      likely.push_back(all[c]);
  }
  return likely;
}

}  // namespace xrpose
