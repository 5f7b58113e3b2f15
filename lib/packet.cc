#include "packet.h"

#include "rotations.h"

namespace xrpose {
namespace {

constexpr int kSensors = 17, kSteps = 16, kLeastWidth = 3, kMostWidth = 10;
constexpr int kAccelerationBits = 816 - kSensors * (26 + 3) - 4;
constexpr float kMostAcceleration = 160;  // m/s², the 16 g of common sensors.
constexpr double kQuaternionScale = 127 * 1.4142135623730951;
constexpr float kIdentity[] = {1, 0, 0, 0, 1, 0, 0, 0, 1};

using Accelerations = std::array<std::array<float, 3>, kSensors>;
using Widths = std::array<int, kSensors>;

float step_size(int step) { return std::ldexp(step % 2 ? std::sqrt(2.f) : 1.f, step / 2 - 5); }

// The finest step at which all accelerations fit, and each sensor's bits a value. The last fits
// any.
int fit(const Accelerations& accelerations, Widths& widths) {
  for (int step = 0;; step++) {
    int total = 0, widest = 0;
    for (int s = 0; s < kSensors; s++) {
      const auto [x, y, z] = accelerations[s];
      const float peak = std::max({std::abs(x), std::abs(y), std::abs(z)});
      const long level = std::lrint(peak / step_size(step));
      for (widths[s] = kLeastWidth; level >> (widths[s] - 1);) widths[s]++;
      total += 3 * widths[s], widest = std::max(widest, widths[s]);
    }
    if ((total <= kAccelerationBits && widest <= kMostWidth) || step == kSteps - 1) return step;
  }
}

}  // namespace

int encode_packet(const float* frame, int version, int64_t user, int64_t number, uint8_t* bits) {
  std::fill_n(bits, kBodyBits, 0);
  const auto put = [&bits](int64_t value, int width) {
    while (width--) *bits++ = value >> width & 1;
  };
  put(version, 3), put(user, 5), put(number, 23);

  std::array<const float*, kSensors> orientations;
  Accelerations accelerations{};
  int clipped = 0;
  for (int s = 0; s < kSensors; s++) {
    const float* felt = frame + 9 * kSensors + 3 * s;
    const bool present = is_present(frame + 9 * s, felt);
    put(present, 1);
    orientations[s] = present ? frame + 9 * s : kIdentity;
    for (int axis = 0; present && axis < 3; axis++) {
      accelerations[s][axis] = std::clamp(felt[axis], -kMostAcceleration, kMostAcceleration);
      clipped += accelerations[s][axis] != felt[axis];
    }
  }
  // A unit quaternion's three smallest parts fix the fourth.
  for (const float* orientation : orientations) {
    int largest;
    const Quaternion q = to_quaternion(orientation, largest);
    put(largest, 2);
    for (int i = 0; i < 4; i++) {
      if (i != largest) put(std::clamp(std::lrint(q[i] * kQuaternionScale) + 128, 1L, 255L), 8);
    }
  }
  Widths widths;
  const int step = fit(accelerations, widths);
  put(step, 4);
  for (int s = 0; s < kSensors; s++) {
    put(widths[s] - kLeastWidth, 3);
    for (float value : accelerations[s]) {
      put(std::lrint(value / step_size(step)) + (1 << (widths[s] - 1)), widths[s]);
    }
  }
  return clipped;
}

void decode_packet(const uint8_t* bits, float* frame) {
  const auto take = [&bits, end = bits + kBodyBits](int width) {
    int value = 0;
    while (width--) value = value << 1 | (bits < end && *bits++);
    return value;
  };
  bits += 3 + 5 + 23;  // The version, user and number.
  const int present = take(kSensors);
  for (int s = 0; s < kSensors; s++) {
    const int largest = take(2);
    Quaternion q{};
    double rest = 1;
    for (int i = 0; i < 4; i++) {
      if (i != largest) q[i] = (take(8) - 128) / kQuaternionScale, rest -= q[i] * q[i];
    }
    q[largest] = std::sqrt(std::max(rest, 0.0));
    to_matrix(q, frame + 9 * s);
  }
  const float step = step_size(take(4));
  for (int s = 0; s < kSensors; s++) {
    float* felt = frame + 9 * kSensors + 3 * s;
    const int width = take(3) + kLeastWidth;
    for (int axis = 0; axis < 3; axis++) felt[axis] = (take(width) - (1 << (width - 1))) * step;
    if (!(present >> (kSensors - 1 - s) & 1)) {
      std::fill_n(frame + 9 * s, 9, NAN), std::fill_n(felt, 3, NAN);
    }
  }
}

}  // namespace xrpose
