// From a pose model's global joint rotations [24, 3, 3] to SMPL's values.
#pragma once

#include <array>
#include <vector>

namespace xrpose {

constexpr int kJoints = 24, kFeet = 4;

// Writes 72 values: each joint's axis-angle rotation against its parent.
void to_local_axis_angles(const float* rotations, const int* parents, float* out);

// Where one person's root goes: its height from standing on the floor, its travel from the feet.
class RootTracker {
 public:
  // Points as the `levers` [k, 72] of skeleton.Points: the feet, and spheres that bound the body.
  RootTracker(std::vector<float> feet, std::vector<float> spheres, std::vector<float> radii);
  // `cues` are a velocity, the chance that each foot point is planted, and a height off the floor.
  void follow(const float* rotations, const float* cues, float* translation);

 private:
  std::vector<float> feet_, spheres_, radii_;
  std::array<double, 3> place_{};
  std::array<std::array<float, 3>, kFeet> before_{};
  bool started_ = false;
};

}  // namespace xrpose
