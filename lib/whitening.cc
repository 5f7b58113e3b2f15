#include "whitening.h"

namespace xrpose {

using Precise = std::complex<double>;

VECTORISED void Covariance::add(const Antennas& x, int count, double weight) {
  for (int lag = 0; lag <= order; lag++) {
    for (int a = 0; a < antennas; a++) {
      for (int b = 0; b < (lag ? antennas : a + 1); b++) {
        // Along a diagonal, each sum differs from the one before by its first and last term.
        const Sample *later = x[a] + lag, *earlier = x[b];
        Precise total = dot(earlier, later, count);
        for (int i = 0;; i++) {
          values_[((i + lag) * antennas + a) * size + i * antennas + b] += weight * total;
          if (i + lag == order) break;
          total += later[i + count] * conj(earlier[i + count]) - later[i] * conj(earlier[i]);
        }
      }
    }
  }
}

void Covariance::add(const Covariance& other, double weight) {
  for (size_t i = 0; i < values_.size(); i++) values_[i] += weight * other.values_[i];
}

void Covariance::load(int antenna, double power) {
  for (int row = antenna; row < size; row += antennas) values_[row * (size + 1)] += power;
}

double Covariance::power() const {
  double total = 0;
  for (int a = 0; a < antennas; a++) total += power(a);
  return total;
}

VECTORISED double Covariance::colour() const {
  std::vector<double> inverses(size);
  double total = 0;
  for (int row = 0; row < size; row++) {
    inverses[row] = at(row, row).real() > 0 ? 1 / at(row, row).real() : 0;
    double squares = 0;
    for (int column = 0; column < row; column++)
      squares += norm(at(row, column)) * inverses[column];
    total += squares * inverses[row];
  }
  return 2 * total / size;
}

Whitener::Whitener(const Covariance& covariance)
    : antennas_(covariance.antennas), order_(covariance.order) {
  const int size = covariance.size;
  // Cholesky's factor. A row that rounding leaves without power of its own is dropped.
  std::vector<Precise> factor(size * size);
  std::vector<double> gains(size);
  for (int row = 0; row < size; row++) {
    Precise* own = &factor[row * size];
    for (int column = 0; column <= row; column++) {
      Precise rest = covariance.at(row, column);
      for (int k = 0; k < column; k++) rest -= own[k] * conj(factor[column * size + k]);
      if (column < row) {
        own[column] = rest * gains[column];
      } else if (rest.real() > 0) {
        gains[row] = 1 / std::sqrt(rest.real());
      }
    }
  }
  for (int row = size - antennas_; row < size; row++) {
    std::vector<Precise> inverse(size);
    inverse[row] = 1;
    for (int k = row; k >= 0; k--) {
      inverse[k] *= gains[k];
      for (int column = 0; column < k; column++)
        inverse[column] -= inverse[k] * factor[k * size + column];
    }
    taps_.insert(taps_.end(), inverse.begin(), inverse.end());
  }
}

VECTORISED Rows Whitener::apply(const Antennas& x, int count) const {
  constexpr int kLanes = kStep / 4;
  Rows out(antennas_, count);
  Antennas inputs;
  for (int delay = 0; delay <= order_; delay++) {
    for (const Sample* samples : x) inputs.push_back(samples + delay);
  }
  const int size = inputs.size();
  for (int first = 0; first < count; first += kStep) {
    for (int a = 0; a < antennas_; a++) {
      const Sample* taps = &taps_[a * size];
      Lanes re[kLanes]{}, im[kLanes]{};
      for (int k = 0; k <= size - antennas_ + a; k++) {
        const Lanes* in = reinterpret_cast<const Lanes*>(inputs[k] + first);
        for (int i = 0; i < kLanes; i++)
          re[i] += in[i] * taps[k].real(), im[i] += in[i] * taps[k].imag();
      }
      Lanes* result = reinterpret_cast<Lanes*>(out[a] + first);
      for (int i = 0; i < kLanes; i++)
        result[i] = re[i] + SWAPPED(im[i]) * Lanes{-1, 1, -1, 1, -1, 1, -1, 1};
    }
  }
  return out;
}

}  // namespace xrpose
