// The modulator and the synchronizer for Python.
#include "bindings.h"
#include "synchronizer.h"

namespace xrpose {
namespace {

Synchronizer make_synchronizer(const std::vector<BurstFormat>& formats, int signal_symbol,
                               const Array<Sample>& pilots,
                               const std::vector<std::vector<int>>& chips,
                               const std::map<int, int>& format_of, const Array<Sample>& basis,
                               int antennas) {
  if (antennas < 1) throw py::value_error("there must be an antenna");
  const int size = formats.at(0).subcarriers;
  SignalField field{signal_symbol, copy_of(pilots, size), chips, {}};
  std::vector<int> indices(size);
  for (const auto& [code, index] : format_of) field.codes.push_back(code), indices.at(code) = index;
  Rows rows(count_rows(basis, size), size);
  std::copy_n(basis.data(), basis.size(), rows[0]);
  return {formats, field, indices, rows, antennas};
}

// For each format that occurs: its index, and its bursts' slots, noise, offsets, starts, users,
// codes, and whether each is mirrored and disturbed. Then each excerpt's start and samples.
py::tuple push(Synchronizer& sync, const std::vector<Array<Sample>>& streams, bool last) {
  if (int(streams.size()) != sync.antennas()) throw py::value_error("one stream for each antenna");
  const auto count = streams[0].size();
  Antennas pointers;
  for (const auto& stream : streams)
    count_rows(stream, 1, count), pointers.push_back(stream.data());
  std::vector<std::optional<Array<Sample>>> slots(sync.formats().size());
  std::vector<py::ssize_t> found(slots.size());
  const auto next_slot = [&](int index) {
    auto& own = slots[index];
    if (!own || found[index] == own->shape(0)) {
      // Room for bursts that follow one another, and twice as much whenever that runs out.
      const auto& format = sync.formats()[index];
      const int room = own ? 2 * found[index] : count / format.length + 2;
      const std::vector<int> shape{room, sync.antennas(), format.symbols, format.subcarriers};
      py::gil_scoped_acquire locked;
      own ? own->resize(shape, false) : void(own.emplace(shape));
    }
    return own->mutable_data(found[index]++);
  };
  const auto result = (py::gil_scoped_release(), sync.push(pointers, count, last, next_slot));
  const auto& bursts = result.bursts;
  py::list groups, excerpts;
  for (int index = 0; index < int(slots.size()); index++) {
    if (!found[index]) continue;
    const auto column = [&](auto value_of) {
      Array<decltype(value_of(bursts[0]))> values(found[index]);
      auto* next = values.mutable_data();
      for (const auto& burst : bursts) {
        if (burst.format == index) *next++ = value_of(burst);
      }
      return values;
    };
    groups.append(py::make_tuple(index, (*slots[index])[py::slice(0, found[index], 1)],
                                 column([](auto& burst) { return burst.noise; }),
                                 column([](auto& burst) { return burst.carrier.offset; }),
                                 column([](auto& burst) { return burst.start; }),
                                 column([](auto& burst) { return burst.signal.user; }),
                                 column([](auto& burst) { return burst.signal.code; }),
                                 column([](auto& burst) { return burst.carrier.mirrored; }),
                                 column([](auto& burst) { return burst.disturbed; })));
  }
  for (const auto& [start, length, rows] : result.excerpts) {
    Array<Sample> samples({sync.antennas(), length});
    for (int a = 0; a < sync.antennas(); a++) std::copy_n(rows[a], length, samples.mutable_data(a));
    excerpts.append(py::make_tuple(start, samples));
  }
  return py::make_tuple(groups, excerpts);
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
      .def(py::init(&make_synchronizer), "formats"_a, "signal_symbol"_a, "pilots"_a, "chips"_a,
           "format_of"_a, "basis"_a, "antennas"_a)
      .def("__copy__", [](const Synchronizer& sync) { return sync; })
      .def("push", push)
      .def_readonly("repetitions", &Synchronizer::repetitions);
  module.def("modulate", modulate_slots);
}

}  // namespace xrpose
