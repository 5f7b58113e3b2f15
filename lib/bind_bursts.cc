// The modulator and the synchronizer for Python.
#include "bindings.h"
#include "synchronizer.h"

namespace xrpose {
namespace {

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

}  // namespace

void bind_bursts(py::module_& module) {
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
  module.def("modulate", modulate_slots);
}

}  // namespace xrpose
