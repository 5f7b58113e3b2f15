#include "signal_field.h"

#include <algorithm>

namespace xrpose {
namespace {

inline void walsh_hadamard(std::vector<Sample>& values) {
  for (size_t span = 1; span < values.size(); span *= 2) {
    for (Sample* at = values.data(); at < values.data() + values.size(); at += 2 * span) {
      for (size_t i = 0; i < span; i++) {
        const Sample difference = at[i] - at[i + span];
        at[i] += at[i + span], at[i + span] = difference;
      }
    }
  }
}

}  // namespace

VECTORISED std::vector<Signal> SignalField::read(const Sample* combined, float threshold,
                                                 size_t most) const {
  // A signal that shares one of its two functions with the true one scores a quarter as much.
  constexpr float kLeastShare = 0.4;
  const int size = pilots.size();
  std::vector<Sample> covers(size), scores(size);
  std::vector<float> powers(size);
  for (int k = 0; k < size; k++) covers[k] = combined[k] * conj(pilots[k]);
  const float scale = 0.5 / energy(covers.data(), size);
  std::vector<Signal> found;
  for (size_t order = 0; order < chips.size(); order++) {
    for (int k = 0; k < size; k++) scores[chips[order][k]] = covers[k];
    walsh_hadamard(scores);
    for (int k = 0; k < size; k++) powers[k] = norm(scores[k]);
    // A signal nearly always has one of the strongest functions, which saves trying every pair.
    for (size_t tried = 0; tried < 2 * most - 1; tried++) {
      const int strongest = std::max_element(powers.begin(), powers.end()) - powers.begin();
      for (const int code : codes) {
        if (powers[strongest ^ code] < 0) continue;  // That pair has been tried.
        for (const int real : {strongest, strongest ^ code}) {
          const int user = order * size + real;
          const float metric = norm(scores[real] - Sample(0, 1) * scores[real ^ code]) * scale;
          if (metric > threshold && (code || !user))
            found.push_back({user, code, metric}),
                threshold = std::max(threshold, kLeastShare * metric);
          if (!code) break;
        }
      }
      powers[strongest] = -1;
    }
  }
  std::stable_sort(found.begin(), found.end(),
                   [](Signal a, Signal b) { return a.metric > b.metric; });
  while (found.size() > most || (!found.empty() && found.back().metric < threshold))
    found.pop_back();
  return found;
}

std::vector<Sample> SignalField::pilots_of(Signal signal) const {
  const int size = pilots.size(), real = signal.user % size;
  const auto walsh = [](int function, int chip) {
    return 1 - 2 * __builtin_parity(function & chip);
  };
  std::vector<Sample> values(size);
  for (int k = 0; k < size; k++) {
    const int chip = chips[signal.user / size][k];
    const Sample cover(walsh(real, chip), walsh(real ^ signal.code, chip));
    values[k ^ (size / 2)] = pilots[k] * cover * Sample(0.5, -0.5);
  }
  return values;
}

}  // namespace xrpose
