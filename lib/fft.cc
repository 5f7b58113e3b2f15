#include "fft.h"

#include <algorithm>

namespace xrpose {
namespace {

// Four rows go through the butterflies together, one in each pair of lanes.
constexpr int kRows = 4;

// (a, b) becomes (a + w b, a - w b). `imag` is w's imaginary part, negated in the even lanes.
inline void butterfly(Lanes& a, Lanes& b, float real, const Lanes& imag) {
  const Lanes turned = b * real + SWAPPED(b) * imag;
  b = a - turned, a += turned;
}

}  // namespace

Fft::Fft(int size) : size_(size), reversed_(size) {
  for (int i = 1; i < size; i++) reversed_[i] = reversed_[i / 2] / 2 + i % 2 * size / 2;
  for (int i = 0; i < size / 2; i++) twiddles_.emplace_back(std::polar(1.0, -kTurn * i / size));
}

// Decimation in time, two radix-2 stages to a pass.
VECTORISED void Fft::transform(Sample* rows, int count, float sign) const {
  const int size = size_;
  const Lanes signs = Lanes{-1, 1, -1, 1, -1, 1, -1, 1} * sign;
  Sample* spare = scratch<Fft>(size * (kRows + 1));
  Lanes* x = reinterpret_cast<Lanes*>(spare + size);
  std::fill_n(spare, size, 0);
  for (int first = 0; first < count; first += kRows) {
    Lanes* row[kRows];
    for (int r = 0; r < kRows; r++) {
      row[r] = reinterpret_cast<Lanes*>(first + r < count ? rows + (first + r) * size : spare);
    }
    for (int i = 0; i < size / 4; i++) {
      const int* to = &reversed_[4 * i];
      const Lanes* const in[] = {row[0] + i, row[1] + i, row[2] + i, row[3] + i};
      Lanes* const out[] = {x + to[0], x + to[1], x + to[2], x + to[3]};
      transpose(in, out);
    }
    int span = 1;
    if (__builtin_ctz(size) % 2) {
      for (int i = 0; i < size; i += 2) {
        const Lanes difference = x[i] - x[i + 1];
        x[i] += x[i + 1], x[i + 1] = difference;
      }
      span = 2;
    }
    for (; span < size; span *= 4) {
      for (int k = 0, step = size / span / 4; k < span; k++) {
        const Sample u = twiddles_[2 * k * step], v = twiddles_[k * step];
        const Sample w = twiddles_[k * step + size / 4];
        const Lanes u_imag = signs * u.imag(), v_imag = signs * v.imag(), w_imag = signs * w.imag();
        for (Lanes* at = x + k; at < x + size; at += 4 * span) {
          Lanes a = at[0], b = at[span], c = at[2 * span], d = at[3 * span];
          butterfly(a, b, u.real(), u_imag), butterfly(c, d, u.real(), u_imag);
          butterfly(a, c, v.real(), v_imag), butterfly(b, d, w.real(), w_imag);
          at[0] = a, at[span] = b, at[2 * span] = c, at[3 * span] = d;
        }
      }
    }
    for (int i = 0; i < size / 4; i++) {
      const Lanes* const in[] = {x + 4 * i, x + 4 * i + 1, x + 4 * i + 2, x + 4 * i + 3};
      Lanes* const out[] = {row[0] + i, row[1] + i, row[2] + i, row[3] + i};
      transpose(in, out);
    }
  }
}

}  // namespace xrpose
