#include "interleaving.h"

#include <algorithm>

namespace xrpose {

VECTORISED void deinterleave(const Sample* rows, int64_t count,
                             const std::vector<Sample*>& streams) {
  constexpr int64_t kCached = 128;
  const int width = streams.size();
  if (width == 1) return void(std::copy_n(rows, count, streams[0]));
  for (int64_t first = 0; first < count; first += kCached) {
    const int64_t last = std::min(first + kCached, count);
    int column = 0;
    for (; column + 4 <= width && last - first == kCached; column += 4) {
      for (int64_t row = first; row < last; row += 4) {
        const Lanes* in[4];
        Lanes* out[4];
        for (int i = 0; i < 4; i++) {
          in[i] = reinterpret_cast<const Lanes*>(rows + (row + i) * width + column);
          out[i] = reinterpret_cast<Lanes*>(streams[column + i] + row);
        }
        transpose(in, out);
      }
    }
    for (; column < width; column++) {
      Sample* __restrict stream = streams[column];
      for (int64_t row = first; row < last; row++) stream[row] = rows[row * width + column];
    }
  }
}

}  // namespace xrpose
