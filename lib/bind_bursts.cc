// The modulator and the synchronizer for Python.
#include "bindings.h"
#include "sifting.h"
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
  return {{formats, field, indices, rows}, antennas};
}

Antennas pointers_to(const std::vector<Array<Sample>>& streams, int antennas) {
  if (int(streams.size()) != antennas) throw py::value_error("one stream for each antenna");
  Antennas pointers;
  for (const auto& stream : streams)
    count_rows(stream, 1, streams[0].size()), pointers.push_back(stream.data());
  return pointers;
}

Array<Sample> to_array(const Rows& rows, int count) {
  Array<Sample> samples({rows.rows(), count});
  for (int a = 0; a < rows.rows(); a++)
    std::copy_n(rows[a], count, samples.mutable_data() + size_t(a) * count);
  return samples;
}

// Collects bursts' slots in an array for each format.
class Slots {
 public:
  Slots(const Synchronizer& sync, py::ssize_t samples)
      : sync_(sync),
        samples_(samples),
        slots_(sync.reader().formats.size()),
        found_(slots_.size()) {}

  // Is called without the GIL.
  Sample* operator()(int index) {
    auto& own = slots_[index];
    if (!own || found_[index] == own->shape(0)) {
      // Room for bursts that follow one another, and twice as much whenever that runs out.
      const auto& format = sync_.reader().formats[index];
      const int room = own ? 2 * found_[index] : samples_ / format.length + 2;
      const std::vector<int> shape{room, sync_.antennas(), format.symbols, format.subcarriers};
      py::gil_scoped_acquire locked;
      own ? own->resize(shape, false) : void(own.emplace(shape));
    }
    return own->mutable_data(found_[index]++);
  }

  // For each format that occurs: its index, and its bursts' slots, noise, offsets, starts, users,
  // codes, and whether each is mirrored and disturbed.
  py::list groups(const std::vector<Burst>& bursts) const {
    py::list groups;
    for (int index = 0; index < int(slots_.size()); index++) {
      if (!found_[index]) continue;
      const auto column = [&](auto value_of) {
        Array<decltype(value_of(bursts[0]))> values(found_[index]);
        auto* next = values.mutable_data();
        for (const auto& burst : bursts) {
          if (burst.format == index) *next++ = value_of(burst);
        }
        return values;
      };
      groups.append(py::make_tuple(index, (*slots_[index])[py::slice(0, found_[index], 1)],
                                   column([](auto& burst) { return burst.noise; }),
                                   column([](auto& burst) { return burst.carrier.offset; }),
                                   column([](auto& burst) { return burst.start; }),
                                   column([](auto& burst) { return burst.signal.user; }),
                                   column([](auto& burst) { return burst.signal.code; }),
                                   column([](auto& burst) { return burst.carrier.mirrored; }),
                                   column([](auto& burst) { return burst.disturbed; })));
    }
    return groups;
  }

 private:
  const Synchronizer& sync_;
  py::ssize_t samples_;
  std::vector<std::optional<Array<Sample>>> slots_;
  std::vector<py::ssize_t> found_;
};

// The bursts' groups, and each excerpt's start, samples, carriers and floor.
py::tuple push(Synchronizer& sync, const std::vector<Array<Sample>>& streams, bool last) {
  const Antennas x = pointers_to(streams, sync.antennas());
  const auto count = streams[0].size();
  Slots slots(sync, count);
  const auto found = (py::gil_scoped_release(), sync.push(x, count, last, std::ref(slots)));
  py::list excerpts;
  for (const auto& [start, length, rows, carriers, floor] : found.excerpts)
    excerpts.append(py::make_tuple(start, to_array(rows, length), carriers, floor));
  return py::make_tuple(slots.groups(found.bursts), excerpts);
}

py::list sift_excerpt(const Synchronizer& sync, const std::vector<Array<Sample>>& streams,
                      const std::vector<Carrier>& carriers) {
  const Antennas x = pointers_to(streams, sync.antennas());
  const auto count = streams[0].size();
  Slots slots(sync, count);
  const auto bursts =
      (py::gil_scoped_release(), sift(sync.reader(), x, count, carriers, std::ref(slots)));
  return slots.groups(bursts);
}

std::optional<Array<Sample>> whiten(const Synchronizer& sync,
                                    const std::vector<Array<Sample>>& streams) {
  const Antennas x = pointers_to(streams, sync.antennas());
  const int count = streams[0].size();
  const auto rows = (py::gil_scoped_release(), sync.whiten(x, count));
  return rows ? std::optional(to_array(*rows, count)) : std::nullopt;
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
  py::class_<Carrier>(module, "Carrier", py::module_local());
  py::class_<Synchronizer>(module, "Synchronizer", py::module_local())
      .def(py::init(&make_synchronizer), "formats"_a, "signal_symbol"_a, "pilots"_a, "chips"_a,
           "format_of"_a, "basis"_a, "antennas"_a)
      .def("__copy__", [](const Synchronizer& sync) { return sync; })
      .def("push", push)
      .def("whiten", whiten)
      .def("sift", sift_excerpt)
      .def_readonly("repetitions", &Synchronizer::repetitions);
  module.def("modulate", modulate_slots);
}

}  // namespace xrpose
