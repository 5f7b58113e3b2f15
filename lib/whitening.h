// Whitening in space and time, by linear prediction over all antennas.
#pragma once

#include "samples.h"

namespace xrpose {

// Of the vector that stacks each antenna's sample and the `order` before it, oldest first.
class Covariance {
 public:
  Covariance(int antennas, int order)
      : antennas(antennas), order(order), size(antennas * (order + 1)), values_(size * size) {}

  // Adds `weight` times the sum over `count` vectors. `x` has `order` more samples than that.
  void add(const Antennas& x, int count, double weight);
  void add(const Covariance& other, double weight);
  // Adds white noise on one antenna.
  void load(int antenna, double power);

  double power(int antenna) const { return at(antenna, antenna).real(); }
  double power() const;  // Of all antennas together.
  // The mean over rows of their squared correlation coefficients with all other rows. It is
  // size / count in white noise, and grows by the square of an interferer's share of the power.
  double colour() const;

  // Only the lower triangle is kept.
  const std::complex<double>& at(int row, int column) const { return values_[row * size + column]; }

  int antennas, order, size;

 private:
  std::vector<std::complex<double>> values_;
};

// The filter whose outputs are white and of unit power, given a covariance R = L L^H: the last rows
// of L^-1. Each output is what neither the past nor the antennas before it predict of an antenna.
// It is causal, so it delays nothing, and lengthens a channel by its order.
class Whitener {
 public:
  static constexpr int kStep = 16;

  explicit Whitener(const Covariance& covariance);

  // `x` has `order()` more samples than `count`, which is a multiple of kStep.
  Rows apply(const Antennas& x, int count) const;
  int order() const { return order_; }

 private:
  int antennas_, order_;
  std::vector<Sample> taps_;  // [antennas, the covariance's size]
};

}  // namespace xrpose
