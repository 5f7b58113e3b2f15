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

VECTORISED std::optional<Signal> SignalField::read(const Sample* combined, float threshold) const {
  const int size = pilots.size();
  std::vector<Sample> covers(size), scores(size);
  for (int k = 0; k < size; k++) covers[k] = combined[k] * conj(pilots[k]);
  const float mean = 2 * energy(covers.data(), size);
  float best = threshold * mean;
  std::optional<Signal> found;
  for (size_t order = 0; order < chips.size(); order++) {
    for (int k = 0; k < size; k++) scores[chips[order][k]] = covers[k];
    walsh_hadamard(scores);
    // The strongest function is nearly always one of the two, which saves trying every pair.
    const int strongest = std::max_element(scores.begin(), scores.end(),
                                           [](Sample a, Sample b) { return norm(a) < norm(b); }) -
                          scores.begin();
    for (const int code : codes) {
      for (const int real : {strongest, strongest ^ code}) {
        const int user = order * size + real;
        const float score = norm(scores[real] - Sample(0, 1) * scores[real ^ code]);
        if (score > best && (code || !user)) best = score, found = Signal{user, code, score / mean};
      }
    }
  }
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
