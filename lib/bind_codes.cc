// The channel codes for Python.
#include "bindings.h"
#include "convolutional.h"

namespace xrpose {
namespace {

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

}  // namespace

void bind_codes(py::module_& module) {
  py::class_<ConvolutionalCode>(module, "ConvolutionalCode", py::module_local())
      .def(py::init<std::array<int, 2>>())
      .def("encode", encode_rows)
      .def("decode", decode_rows);
}

}  // namespace xrpose
