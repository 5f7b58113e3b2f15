// Row-major 3 x 3 rotation matrices, and quaternions with w last.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>

namespace xrpose {

using Quaternion = std::array<double, 4>;
using Vector = std::array<double, 3>;

// Of unit length, with its largest part positive. That part's index goes to `largest`.
inline Quaternion to_quaternion(const float* m, int& largest) {
  const double products[4][4] = {{1. + m[0] - m[4] - m[8], m[1] + m[3], m[2] + m[6], m[7] - m[5]},
                                 {m[1] + m[3], 1. - m[0] + m[4] - m[8], m[5] + m[7], m[2] - m[6]},
                                 {m[2] + m[6], m[5] + m[7], 1. - m[0] - m[4] + m[8], m[3] - m[1]},
                                 {m[7] - m[5], m[2] - m[6], m[3] - m[1], 1. + m[0] + m[4] + m[8]}};
  largest = 0;
  for (int i = 1; i < 4; i++) largest = products[i][i] > products[largest][largest] ? i : largest;
  const auto [x, y, z, w] = products[largest];
  const double size = std::sqrt(x * x + y * y + z * z + w * w);
  return {x / size, y / size, z / size, w / size};
}

inline void to_matrix(const Quaternion& q, float* m) {
  const auto [x, y, z, w] = q;
  const double s = 2 / (x * x + y * y + z * z + w * w);
  const double values[] = {
      1 - s * (y * y + z * z), s * (x * y - z * w),     s * (x * z + y * w),
      s * (x * y + z * w),     1 - s * (x * x + z * z), s * (y * z - x * w),
      s * (x * z - y * w),     s * (y * z + x * w),     1 - s * (x * x + y * y)};
  std::copy(values, values + 9, m);
}

inline double determinant(const float* m) {
  return m[0] * (m[4] * m[8] - m[5] * m[7]) - m[1] * (m[3] * m[8] - m[5] * m[6]) +
         m[2] * (m[3] * m[7] - m[4] * m[6]);
}

inline Quaternion inverse(const Quaternion& q) { return {-q[0], -q[1], -q[2], q[3]}; }

inline Quaternion product(const Quaternion& a, const Quaternion& b) {
  return {a[3] * b[0] + a[0] * b[3] + a[1] * b[2] - a[2] * b[1],
          a[3] * b[1] + a[1] * b[3] + a[2] * b[0] - a[0] * b[2],
          a[3] * b[2] + a[2] * b[3] + a[0] * b[1] - a[1] * b[0],
          a[3] * b[3] - a[0] * b[0] - a[1] * b[1] - a[2] * b[2]};
}

// Modified Rodrigues parameters: the axis times tan(angle / 4), at most 1 long.
inline Vector to_rodrigues(const Quaternion& q) {
  const double scale = 1 / (q[3] + std::copysign(1.0, q[3]));
  return {q[0] * scale, q[1] * scale, q[2] * scale};
}

inline Quaternion from_rodrigues(const Vector& p) {
  const double scale = 2 / (1 + p[0] * p[0] + p[1] * p[1] + p[2] * p[2]);
  return {p[0] * scale, p[1] * scale, p[2] * scale, scale - 1};
}

// Whether a sensor's values are a rotation and an acceleration.
inline bool is_present(const float* orientation, const float* acceleration) {
  const bool finite =
      std::all_of(acceleration, acceleration + 3, [](float x) { return std::isfinite(x); });
  return finite && std::abs(determinant(orientation) - 1) < 0.5;
}

}  // namespace xrpose
