#include "noise.h"

#include <cmath>
#include <cstring>

namespace xrpose {
namespace {

// The library's log and sin are calls that keep a loop from being vectorised; series are not.

// -log(n / 2^24), for n from 1 to 2^24.
inline float minus_log(int32_t n) {
  constexpr int32_t kRootHalf = 0x3f3504f3;
  float value = n;
  int32_t bits;
  std::memcpy(&bits, &value, 4);
  const int32_t exponent = (bits - kRootHalf) >> 23;
  bits -= exponent << 23;  // Which leaves a value within a factor of sqrt(2) of 1.
  std::memcpy(&value, &bits, 4);
  const float s = (1 - value) / (1 + value), q = s * s;
  return (24 - exponent) * 0.69314718f + 2 * s * (1 + q * (1.f / 3 + q * (1.f / 5 + q / 7)));
}

// sin(2 pi n / 2^32).
inline float sine(uint32_t n) {
  const float from_peak = std::fabs(float(int32_t(n - (1u << 30))));
  const float x = (0x1p30f - from_peak) * float(kTurn / 0x1p32), q = -x * x;
  const float tail = 1.f / 5040 + q * (1.f / 362880 + q * (1.f / 39916800));
  return x * (1 + q * (1.f / 6 + q * (1.f / 120 + q * tail)));
}

}  // namespace

VECTORISED void to_gaussian(const uint32_t* radii, const uint32_t* angles, int64_t count,
                            Sample* out) {
  float* parts = reinterpret_cast<float*>(out);
  for (int64_t i = 0; i < count; i++) {
    const float radius = std::sqrt(minus_log((1 << 24) - (radii[i] >> 8)));
    const uint32_t angle = angles[i] & ~255u;
    parts[2 * i] = radius * sine(angle + (1u << 30));
    parts[2 * i + 1] = radius * sine(angle);
  }
}

}  // namespace xrpose
