// xrpose._kernels: the loops that profiling showed to be too slow in NumPy.
#include "bindings.h"

#include "interleaving.h"
#include "noise.h"
#include "pose.h"

using namespace xrpose;

namespace {

// Samples [count, streams] into the start of each stream.
void split_channels(const Array<Sample>& samples,
                    std::vector<py::array_t<Sample, py::array::c_style>> streams) {
  const py::ssize_t width = streams.size(), count = count_rows(samples, width);
  std::vector<Sample*> targets;
  for (auto& stream : streams) {
    if (stream.size() < count) throw py::value_error("an array has the wrong size");
    targets.push_back(stream.mutable_data());
  }
  py::gil_scoped_release unlocked;
  deinterleave(samples.data(), count, targets);
}

// Words [rows, 2, count] to noise [rows, count].
Array<Sample> gaussian(const Array<uint32_t>& words) {
  if (words.ndim() != 3 || words.shape(1) != 2)
    throw py::value_error("an array has the wrong size");
  const auto rows = words.shape(0), count = words.shape(2);
  Array<Sample> noise({rows, count});
  {
    py::gil_scoped_release unlocked;
    for (py::ssize_t row = 0; row < rows; row++) {
      const uint32_t* radii = words.data() + 2 * row * count;
      to_gaussian(radii, radii + count, count, noise.mutable_data() + row * count);
    }
  }
  return noise;
}

Array<float> to_poses(const Array<float>& rotations, const std::array<int, kJoints>& parents,
                      const Array<float>& translation) {
  const auto count = count_rows(translation, 3, count_rows(rotations, 9 * kJoints));
  Array<float> poses({count, py::ssize_t(3 * kJoints + 3)});
  for (py::ssize_t i = 0; i < count; i++) {
    to_local_axis_angles(rotations.data() + i * 9 * kJoints, parents.data(), poses.mutable_data(i));
    std::copy_n(translation.data() + 3 * i, 3, poses.mutable_data(i, 3 * kJoints));
  }
  return poses;
}

Array<float> follow(RootTracker& root, const Array<float>& rotations, const Array<float>& cues) {
  const auto count = count_rows(cues, 4 + kFeet, count_rows(rotations, 9 * kJoints));
  Array<float> places({count, py::ssize_t(3)});
  for (py::ssize_t i = 0; i < count; i++) {
    root.follow(rotations.data() + i * 9 * kJoints, cues.data() + i * (4 + kFeet),
                places.mutable_data(i));
  }
  return places;
}

}  // namespace

PYBIND11_MODULE(_kernels, module) {
  bind_bursts(module), bind_codes(module), bind_payload(module);
  py::class_<RootTracker>(module, "RootTracker", py::module_local())
      .def(py::init(
          [](const Array<float>& feet, const Array<float>& spheres, const Array<float>& radii) {
            const auto count = radii.size();
            return RootTracker(copy_of(feet, kFeet * 3 * kJoints),
                               copy_of(spheres, count * 3 * kJoints), copy_of(radii, count));
          }))
      .def("follow", follow);
  module.def("to_poses", to_poses);
  module.def("gaussian", gaussian);
  module.def("deinterleave", split_channels, "samples"_a, "streams"_a.noconvert());
}
