#include "burst.h"

#include <algorithm>

namespace xrpose {

VECTORISED void modulate(const BurstFormat& format, const Sample* slot, Sample* burst) {
  constexpr float kFullScale = 0.999;
  const int size = format.subcarriers;
  std::vector<Sample> symbols(format.symbols * size);
  const float scale = format.amplitude / std::sqrt(float(size));
  for (size_t row = 0; row < symbols.size(); row += size) {
    std::rotate_copy(slot + row, slot + row + size / 2, slot + row + size, &symbols[row]);
  }
  format.fft.inverse(symbols.data(), format.symbols);
  Sample* out = burst;
  for (int period = 0; period < format.periods; period++) {
    for (const Sample sample : format.period) *out++ = sample * format.amplitude;
  }
  for (int symbol = 1; symbol <= format.symbols; symbol++) {
    const Sample* end = symbols.data() + symbol * size;
    for (const int length : {format.prefix, size}) {
      out = std::transform(end - length, end, out, [scale](Sample x) { return x * scale; });
    }
  }
  std::fill(out, burst + format.length, 0);
  const auto clips = [](Sample x) { return norm(x) > kFullScale * kFullScale; };
  if (std::count_if(burst, out, clips)) {
    std::transform(burst, out, burst,
                   [&](Sample x) { return clips(x) ? x * (kFullScale / abs(x)) : x; });
  }
}

}  // namespace xrpose
