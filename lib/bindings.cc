// xrpose._kernels: the loops that profiling showed to be too slow in NumPy.
#include <pybind11/complex.h>
#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include "burst.h"
#include "convolutional.h"
#include "interleaving.h"
#include "noise.h"
#include "packet.h"
#include "pose.h"
#include "synchronizer.h"

namespace py = pybind11;
using namespace py::literals;
using namespace xrpose;

namespace {

template <class T>
using Array = py::array_t<T, py::array::c_style | py::array::forcecast>;

// How many rows of `width` an array holds; `rows` if given.
py::ssize_t count_rows(const py::array& array, py::ssize_t width, py::ssize_t rows = -1) {
  if (array.size() % width || (rows >= 0 && array.size() != rows * width)) {
    throw py::value_error("an array has the wrong size");
  }
  return array.size() / width;
}

template <class T>
std::vector<T> copy_of(const Array<T>& array, py::ssize_t size) {
  return {array.data(), array.data() + count_rows(array, 1, size)};
}

py::tuple push(Synchronizer& sync, const std::vector<Array<Sample>>& streams) {
  if (int(streams.size()) != sync.antennas()) throw py::value_error("one stream for each antenna");
  const auto count = streams[0].size();
  Antennas pointers;
  for (const auto& stream : streams)
    count_rows(stream, 1, count), pointers.push_back(stream.data());
  const auto& format = sync.format();
  const py::ssize_t size = sync.antennas() * format.symbols * format.subcarriers;
  // Room for bursts that follow one another, and twice as much whenever that runs out.
  py::ssize_t room = count / format.length + 2, found = 0;
  Array<Sample> slots({int(room), sync.antennas(), format.symbols, format.subcarriers});
  const auto next_slot = [&] {
    if (found == room) {
      py::gil_scoped_acquire locked;
      slots.resize({int(room *= 2), sync.antennas(), format.symbols, format.subcarriers}, false);
    }
    return slots.mutable_data() + found++ * size;
  };
  const auto bursts = (py::gil_scoped_release(), sync.push(pointers, count, next_slot));
  Array<double> noise(found), offsets(found);
  Array<int64_t> starts(found);
  for (py::ssize_t i = 0; i < found; i++) {
    noise.mutable_at(i) = bursts[i].noise, offsets.mutable_at(i) = bursts[i].offset;
    starts.mutable_at(i) = bursts[i].start;
  }
  return py::make_tuple(slots[py::slice(0, found, 1)], noise, offsets, starts);
}

Array<Sample> modulate_slots(const BurstFormat& format, const Array<Sample>& slots) {
  const py::ssize_t size = format.symbols * format.subcarriers, count = count_rows(slots, size);
  Array<Sample> bursts({count, py::ssize_t(format.length)});
  for (py::ssize_t i = 0; i < count; i++) {
    modulate(format, slots.data() + i * size, bursts.mutable_data(i));
  }
  return bursts;
}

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

// Bits [n, count] to code words.
Array<uint8_t> encode_rows(const ConvolutionalCode& code, const Array<uint8_t>& bits) {
  const auto rows = bits.shape(0), count = bits.shape(1);
  Array<uint8_t> words({rows, 2 * (count + code.kMemory)});
  for (py::ssize_t i = 0; i < rows; i++) code.encode(bits.data(i), count, words.mutable_data(i));
  return words;
}

Array<uint8_t> decode_rows(const ConvolutionalCode& code, const Array<float>& llr) {
  const auto rows = llr.shape(0), count = llr.shape(1) / 2 - code.kMemory;
  Array<uint8_t> bits({rows, count});
  {
    py::gil_scoped_release unlocked;
    for (py::ssize_t i = 0; i < rows; i++) code.decode(llr.data(i), count, bits.mutable_data(i));
  }
  return bits;
}

// The rest take microseconds a frame, less than handing over the GIL would.
py::tuple encode(const Array<float>& frames, int version, const Array<int64_t>& users,
                 const Array<int64_t>& numbers) {
  const auto count = count_rows(numbers, 1, count_rows(users, 1, count_rows(frames, kFrameValues)));
  Array<uint8_t> bits({count, py::ssize_t(kBodyBits)});
  int clipped = 0;
  for (py::ssize_t i = 0; i < count; i++) {
    clipped += encode_packet(frames.data() + i * kFrameValues, version, users.data()[i],
                             numbers.data()[i], bits.mutable_data(i));
  }
  return py::make_tuple(bits, clipped);
}

Array<float> decode(const Array<uint8_t>& bits) {
  const auto count = count_rows(bits, kBodyBits);
  Array<float> frames({count, py::ssize_t(kFrameValues)});
  for (py::ssize_t i = 0; i < count; i++) {
    decode_packet(bits.data() + i * kBodyBits, frames.mutable_data(i));
  }
  return frames;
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
  py::class_<BurstFormat>(module, "BurstFormat", py::module_local())
      .def(py::init([](int subcarriers, int used, int symbols, int prefix, int periods, int length,
                       float amplitude, const Array<Sample>& period, const Array<Sample>& tapered) {
             return BurstFormat{subcarriers,
                                used,
                                symbols,
                                prefix,
                                periods,
                                length,
                                amplitude,
                                copy_of(period, subcarriers / 2),
                                copy_of(tapered, subcarriers / 2)};
           }),
           "subcarriers"_a, "used_subcarriers"_a, "symbols"_a, "prefix"_a, "periods"_a, "length"_a,
           "amplitude"_a, "period"_a, "tapered_period"_a);
  py::class_<Synchronizer>(module, "Synchronizer", py::module_local())
      .def(py::init([](const BurstFormat& format, int antennas) {
        if (antennas < 1) throw py::value_error("there must be an antenna");
        return Synchronizer(format, antennas);
      }))
      .def("push", push)
      .def_readonly("repetitions", &Synchronizer::repetitions);
  py::class_<RootTracker>(module, "RootTracker", py::module_local())
      .def(py::init(
          [](const Array<float>& feet, const Array<float>& spheres, const Array<float>& radii) {
            const auto count = radii.size();
            return RootTracker(copy_of(feet, kFeet * 3 * kJoints),
                               copy_of(spheres, count * 3 * kJoints), copy_of(radii, count));
          }))
      .def("follow", follow);
  py::class_<ConvolutionalCode>(module, "ConvolutionalCode", py::module_local())
      .def(py::init<std::array<int, 2>>())
      .def("encode", encode_rows)
      .def("decode", decode_rows);
  module.def("encode_packets", encode).def("decode_packets", decode).def("to_poses", to_poses);
  module.def("gaussian", gaussian);
  module.def("modulate", modulate_slots);
  module.def("deinterleave", split_channels, "samples"_a, "streams"_a.noconvert());
}
