// What the files that make up xrpose._kernels share.
#pragma once

#include <pybind11/complex.h>
#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

namespace xrpose {

namespace py = pybind11;
using namespace py::literals;

template <class T>
using Array = py::array_t<T, py::array::c_style | py::array::forcecast>;

// How many rows of `width` an array holds; `rows` if given.
inline py::ssize_t count_rows(const py::array& array, py::ssize_t width, py::ssize_t rows = -1) {
  if (array.size() % width || (rows >= 0 && array.size() != rows * width)) {
    throw py::value_error("an array has the wrong size");
  }
  return array.size() / width;
}

template <class T>
std::vector<T> copy_of(const Array<T>& array, py::ssize_t size) {
  return {array.data(), array.data() + count_rows(array, 1, size)};
}

void bind_bursts(py::module_& module);
void bind_codes(py::module_& module);
void bind_payload(py::module_& module);

}  // namespace xrpose
