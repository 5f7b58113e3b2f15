// The channel codes for Python.
#include "bindings.h"
#include "convolutional.h"
#include "ldpc.h"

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

Array<uint8_t> encode_ldpc(const LdpcCode& code, const Array<uint8_t>& bits) {
  const py::ssize_t k = code.k(), n = code.n(), rows = count_rows(bits, k);
  Array<uint8_t> words({rows, n});
  {
    py::gil_scoped_release unlocked;
    for (py::ssize_t i = 0; i < rows; i++) code.encode(bits.data() + i * k, words.mutable_data(i));
  }
  return words;
}

Array<uint8_t> decode_ldpc(const LdpcCode& code, const Array<float>& llr) {
  const py::ssize_t k = code.k(), n = code.n(), rows = count_rows(llr, n);
  Array<uint8_t> bits({rows, k});
  {
    py::gil_scoped_release unlocked;
    for (py::ssize_t i = 0; i < rows; i++) code.decode(llr.data() + i * n, bits.mutable_data(i));
  }
  return bits;
}

}  // namespace

void bind_codes(py::module_& module) {
  py::class_<ConvolutionalCode>(module, "ConvolutionalCode", py::module_local())
      .def(py::init<std::array<int, 2>>())
      .def("encode", encode_rows)
      .def("decode", decode_rows);
  py::class_<LdpcCode>(module, "LdpcCode", py::module_local())
      .def(py::init<int, int, int, int, int, const std::vector<std::array<int, 3>>&>())
      .def("encode", encode_ldpc)
      .def("decode", decode_ldpc);
}

}  // namespace xrpose
