// Loops over complex samples.
#pragma once

#include <algorithm>
#include <complex>
#include <cstdint>
#include <vector>

// Compiles a function for several instruction sets, and picks one when the module loads.
#if !defined(__x86_64__) || !defined(__linux__) || defined(__clang__)
#define VECTORISED
#elif __GNUC__ >= 12
#define VECTORISED \
  __attribute__((target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default"), flatten))
#else
#define VECTORISED __attribute__((target_clones("avx2", "default"), flatten))
#endif

namespace xrpose {

using Sample = std::complex<float>;
// For each antenna, a pointer to the same moment.
using Antennas = std::vector<const Sample*>;

// Equally many samples for each antenna.
class Rows {
 public:
  Rows(int rows, int length) : rows_(rows), length_(length), values_(size_t(rows) * length) {}

  Sample* operator[](size_t row) { return values_.data() + row * length_; }
  const Sample* operator[](size_t row) const { return values_.data() + row * length_; }
  int rows() const { return rows_; }
  int length() const { return length_; }
  Antennas antennas(int first = 0) const {
    Antennas x(rows_);
    for (int row = 0; row < rows_; row++) x[row] = (*this)[row] + first;
    return x;
  }

 private:
  int rows_, length_;
  std::vector<Sample> values_;
};

inline int rounded_up(int count, int step) { return (count + step - 1) / step * step; }

inline float median(std::vector<float> values) {
  std::nth_element(values.begin(), values.begin() + values.size() / 2, values.end());
  return values[values.size() / 2];
}

constexpr double kTurn = 6.283185307179586;

// Sums run in lanes of four samples, so their counts must be multiples of four.
typedef float Lanes __attribute__((vector_size(32), aligned(4), may_alias));

// Real and imaginary parts exchanged. A function could not return lanes without AVX.
#define SWAPPED(v) \
  Lanes { (v)[1], (v)[0], (v)[3], (v)[2], (v)[5], (v)[4], (v)[7], (v)[6] }

// Transposes four by four samples.
inline void transpose(const Lanes* const in[4], Lanes* const out[4]) {
  typedef double Pairs __attribute__((vector_size(32)));
  const Pairs a = Pairs(*in[0]), b = Pairs(*in[1]), c = Pairs(*in[2]), d = Pairs(*in[3]);
  const Pairs even_ab{a[0], b[0], a[2], b[2]}, odd_ab{a[1], b[1], a[3], b[3]};
  const Pairs even_cd{c[0], d[0], c[2], d[2]}, odd_cd{c[1], d[1], c[3], d[3]};
  *out[0] = Lanes(Pairs{even_ab[0], even_ab[1], even_cd[0], even_cd[1]});
  *out[1] = Lanes(Pairs{odd_ab[0], odd_ab[1], odd_cd[0], odd_cd[1]});
  *out[2] = Lanes(Pairs{even_ab[2], even_ab[3], even_cd[2], even_cd[3]});
  *out[3] = Lanes(Pairs{odd_ab[2], odd_ab[3], odd_cd[2], odd_cd[3]});
}

// At least `count` samples of any value, which last until this thread's next call with that `Use`.
template <class Use>
Sample* scratch(size_t count) {
  thread_local std::vector<Sample> samples;
  if (samples.size() < count + 8) samples.resize(count + 8);
  return reinterpret_cast<Sample*>((reinterpret_cast<uintptr_t>(samples.data()) + 63) & ~63);
}

// The sum of four samples.
inline Sample added(const Lanes& four) {
  typedef float Two __attribute__((vector_size(16)));
  const Two two = Two{four[0], four[1], four[2], four[3]} + Two{four[4], four[5], four[6], four[7]};
  const Two one = two + Two{two[2], two[3], two[0], two[1]};
  return {one[0], one[1]};
}

// The sum of conj(a) b, from the lanes' sums of a b and of a SWAPPED(b).
inline Sample joined(const Lanes& straight, const Lanes& crossed) {
  const Lanes first{straight[0], crossed[0], straight[2], crossed[2],
                    straight[4], crossed[4], straight[6], crossed[6]};
  const Lanes second{straight[1], crossed[1], straight[3], crossed[3],
                     straight[5], crossed[5], straight[7], crossed[7]};
  return added(first + second * Lanes{1, -1, 1, -1, 1, -1, 1, -1});
}

// The sum of conj(a) b.
inline Sample dot(const Sample* a, const Sample* b, int count) {
  const Lanes *x = reinterpret_cast<const Lanes*>(a), *y = reinterpret_cast<const Lanes*>(b);
  // Two sums of each, so that one addition need not wait for the last.
  Lanes re{}, im{}, other_re{}, other_im{};
  int i = 0;
  for (; i + 1 < count / 4; i += 2) {
    re += x[i] * y[i], other_re += x[i + 1] * y[i + 1];
    im += x[i] * SWAPPED(y[i]), other_im += x[i + 1] * SWAPPED(y[i + 1]);
  }
  if (i < count / 4) re += x[i] * y[i], im += x[i] * SWAPPED(y[i]);
  return joined(re + other_re, im + other_im);
}

inline Sample sum(const Sample* a, int count) {
  Lanes total{};
  for (int i = 0; i < count / 4; i++) total += reinterpret_cast<const Lanes*>(a)[i];
  return added(total);
}

inline float energy(const Sample* a, int count) {
  const Lanes* x = reinterpret_cast<const Lanes*>(a);
  Lanes total{};
  for (int i = 0; i < count / 4; i++) total += x[i] * x[i];
  return added(total).real() + added(total).imag();
}

inline void add(const Sample* x, int count, Sample* __restrict total) {
  for (int i = 0; i < count; i++) total[i] += x[i];
}

inline void conjugate(const Sample* x, int count, Sample* __restrict out) {
  for (int i = 0; i < count; i++) out[i] = conj(x[i]);
}

inline void scale(Sample* x, int count, float factor) {
  for (int i = 0; i < count; i++) x[i] *= factor;
}

// out = (x - dc) tuning scale
inline void tune(const Sample* x, Sample dc, const Sample* tuning, int count,
                 Sample* __restrict out, float scale = 1) {
  for (int i = 0; i < count; i++) out[i] = (x[i] - dc) * tuning[i] * scale;
}

// What does not repeat after `lag` samples and a `turn` back. White noise keeps its power.
inline void unrepeated(const Sample* x, Sample dc, int lag, Sample turn, int count,
                       Sample* __restrict out) {
  for (int i = 0; i < count; i++) out[i] = ((x[i + lag] - dc) * turn - (x[i] - dc)) * 0.70710678f;
}

// What undoes a carrier offset of so many turns a sample.
inline std::vector<Sample> tuning(double offset, int count) {
  std::vector<Sample> out(count);
  out[0] = 1;
  for (int done = 1; done < count; done *= 2) {
    const Sample step(std::polar(1.0, -kTurn * offset * done));
    for (int i = 0; i < std::min(done, count - done); i++) out[done + i] = out[i] * step;
  }
  return out;
}

}  // namespace xrpose
