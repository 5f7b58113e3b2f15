#include "pose.h"

#include "rotations.h"

namespace xrpose {
namespace {

constexpr int kFrameRate = 60, kLever = 3 * kJoints;
constexpr float kLeastFlight = 0.025;  // Metres. Motion capture's floors are that uneven.

float coordinate(const float* lever, const float* rotations, int axis) {
  float total = 0;
  for (const float *row = rotations + 3 * axis, *end = lever + kLever; lever < end;
       lever += 3, row += 9) {
    total += row[0] * lever[0] + row[1] * lever[1] + row[2] * lever[2];
  }
  return total;
}

}  // namespace

void to_local_axis_angles(const float* rotations, const int* parents, float* out) {
  for (int joint = 0; joint < kJoints; joint++) {
    const float* own = rotations + 9 * joint;
    float local[9];
    std::copy_n(own, 9, local);
    for (int i = 0; joint && i < 9; i++) {
      const float *parent = rotations + 9 * parents[joint] + i / 3, *column = own + i % 3;
      local[i] = parent[0] * column[0] + parent[3] * column[3] + parent[6] * column[6];
    }
    int largest;
    const auto [x, y, z, w] = to_quaternion(local, largest);
    const double sine = std::sqrt(x * x + y * y + z * z) + 1e-300;
    const double scale = std::copysign(2 * std::atan2(sine, std::abs(w)) / sine, w);
    for (double part : {x, y, z}) *out++ = part * scale;
  }
}

RootTracker::RootTracker(std::vector<float> feet, std::vector<float> spheres,
                         std::vector<float> radii)
    : feet_(std::move(feet)), spheres_(std::move(spheres)), radii_(std::move(radii)) {}

void RootTracker::follow(const float* rotations, const float* cues, float* translation) {
  const float *velocity = cues, *planted = cues + 3, clearance = cues[3 + kFeet];
  // With no foot down, as in a run or a jump, the model's own velocity takes over.
  const float trust = std::clamp(2.5f * *std::max_element(planted, planted + kFeet) - 1, 0.f, 1.f);
  for (int axis : {0, 2}) {
    float pushed = 0, weights = 1e-9;
    for (int foot = 0; foot < kFeet; foot++) {
      const float now = coordinate(&feet_[foot * kLever], rotations, axis);
      const float weight = std::pow(planted[foot], 4.f);
      pushed += started_ * weight * (before_[foot][axis] - now);
      weights += weight, before_[foot][axis] = now;
    }
    place_[axis] += trust * pushed / weights + (1 - trust) * velocity[axis] / kFrameRate;
  }
  float lowest = 0;
  for (size_t i = 0; i < radii_.size(); i++) {
    lowest = std::min(lowest, coordinate(&spheres_[i * kLever], rotations, 1) - radii_[i]);
  }
  place_[1] = (1 - trust) * std::max(clearance - kLeastFlight, 0.f) - lowest;
  started_ = true;
  std::copy(place_.begin(), place_.end(), translation);
}

}  // namespace xrpose
