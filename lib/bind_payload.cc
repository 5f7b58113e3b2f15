// The IMU codecs for Python.
#include <cstring>
#include <optional>

#include "bindings.h"
#include "imu_codec.h"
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

// A table whose rows are structs of nothing but ints.
template <class Table>
Table table_of(const Array<int>& array) {
  Table table;
  count_rows(array, sizeof(table) / sizeof(int), 1);
  std::memcpy(&table, array.data(), sizeof(table));
  return table;
}

ImuCodec make_codec(const Array<int>& sensors, const Array<int>& models, const Array<int>& contexts,
                    const Array<int>& levels, int payload_bits) {
  return {table_of<ImuCodec::Sensors>(sensors), table_of<ImuCodec::Models>(models),
          table_of<ImuCodec::Contexts>(contexts), table_of<ImuCodec::Levels>(levels), payload_bits};
}

// Calls `job(row)` for each row. Only a long batch is worth handing over the GIL.
template <class Job>
void for_each_row(py::ssize_t count, Job job) {
  std::optional<py::gil_scoped_release> released;
  if (count > 64) released.emplace();
  for (py::ssize_t row = 0; row < count; row++) job(row);
}

// The fields of Payloads, from `encode_row(row, bits)`.
template <class EncodeRow>
py::tuple payloads(const ImuCodec& codec, py::ssize_t count, EncodeRow encode_row) {
  Array<uint8_t> bits({count, py::ssize_t(codec.payload_bits())});
  Array<int64_t> lengths(count), frame_lengths(count);
  int64_t clipped = 0;
  for_each_row(count, [&](py::ssize_t row) {
    const ImuCodec::Summary summary = encode_row(row, bits.mutable_data(row));
    lengths.mutable_at(row) = summary.length, frame_lengths.mutable_at(row) = summary.frame_length;
    clipped += summary.clipped;
  });
  return py::make_tuple(bits, lengths, frame_lengths, clipped);
}

py::tuple encode_alone(const ImuCodec& codec, const Array<float>& frames,
                       const Array<float>& previous, const Array<bool>& has_previous) {
  const auto count = count_rows(has_previous, 1, count_rows(frames, kFrameValues));
  count_rows(previous, kFrameValues, count);
  return payloads(codec, count, [&](py::ssize_t row, uint8_t* bits) {
    const float* restated = previous.data() + row * kFrameValues;
    return codec.encode(frames.data() + row * kFrameValues, nullptr,
                        has_previous.data()[row] ? restated : nullptr, bits);
  });
}

py::tuple encode_against(const ImuCodec& codec, const Array<float>& frames,
                         const Array<float>& references) {
  const auto count = count_rows(references, kFrameValues, count_rows(frames, kFrameValues));
  return payloads(codec, count, [&](py::ssize_t row, uint8_t* bits) {
    return codec.encode(frames.data() + row * kFrameValues, references.data() + row * kFrameValues,
                        nullptr, bits);
  });
}

py::tuple decode_alone(const ImuCodec& codec, const Array<uint8_t>& bits) {
  const py::ssize_t count = count_rows(bits, codec.payload_bits()), width = kFrameValues;
  Array<float> frames({count, width}), previous({count, width});
  Array<bool> has_previous(count);
  for_each_row(count, [&](py::ssize_t row) {
    has_previous.mutable_at(row) =
        codec.decode(bits.data() + row * codec.payload_bits(), nullptr, frames.mutable_data(row),
                     previous.mutable_data(row));
  });
  return py::make_tuple(frames, previous, has_previous);
}

Array<float> decode_against(const ImuCodec& codec, const Array<uint8_t>& bits,
                            const Array<float>& references) {
  const auto count = count_rows(references, kFrameValues, count_rows(bits, codec.payload_bits()));
  Array<float> frames({count, py::ssize_t(kFrameValues)});
  for_each_row(count, [&](py::ssize_t row) {
    codec.decode(bits.data() + row * codec.payload_bits(), references.data() + row * kFrameValues,
                 frames.mutable_data(row), nullptr);
  });
  return frames;
}

}  // namespace

void bind_payload(py::module_& module) {
  module.def("encode_packets", encode).def("decode_packets", decode);
  py::class_<ImuCodec>(module, "ImuCodec")
      .def(py::init(&make_codec))
      .def("encode", encode_alone)
      .def("decode", decode_alone)
      .def("encode_against", encode_against)
      .def("decode_against", decode_against);
}

}  // namespace xrpose
