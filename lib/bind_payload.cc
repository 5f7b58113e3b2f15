// The IMU codecs for Python.
#include "bindings.h"
#include "packet.h"

namespace xrpose {
namespace {

// These take microseconds a frame, less than handing over the GIL would.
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

}  // namespace

void bind_payload(py::module_& module) {
  module.def("encode_packets", encode).def("decode_packets", decode);
}

}  // namespace xrpose
