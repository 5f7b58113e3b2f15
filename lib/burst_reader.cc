#include "burst_reader.h"

namespace xrpose {

int BurstReader::fewest_periods() const {
  int periods = longest().periods;
  for (const auto& format : formats) periods = std::min(periods, format.periods);
  return periods;
}

VECTORISED std::vector<Signal> BurstReader::read_signals(const Antennas& x, double offset,
                                                         const Taps& taps, float threshold,
                                                         size_t most) const {
  const BurstFormat& format = longest();
  const int size = format.subcarriers, length = format.period_length(), count = x.size();
  const auto turn = tuning(offset, size);
  Sample *symbols = scratch<Signal>(2 * count * size), *channels = symbols + count * size;
  std::fill_n(channels, count * size, 0);
  for (int a = 0; a < count; a++) {
    tune(x[a], taps.dc[a], turn.data(), size, symbols + a * size);
    for (int delay = format.prefix - length; delay < format.prefix; delay++) {
      channels[a * size + ((delay + kEarly) & (size - 1))] =
          taps.values[a * length + (delay & (length - 1))];
    }
  }
  format.fft.forward(symbols, 2 * count);
  std::vector<Sample> combined(size);
  for (int a = 0; a < count; a++) {
    for (int k = 0; k < size; k++)
      combined[k] += conj(channels[a * size + k]) * symbols[a * size + k];
  }
  return signal_field.read(combined.data(), threshold, most);
}

Reception BurstReader::demodulate(const Antennas& x, Signal signal, double offset,
                                  std::optional<double> floor, Sample* slot) const {
  const Pilots pilots{signal_field.symbol, signal_field.pilots_of(signal), basis};
  // A signal that was assumed, not read, says nothing of the pilots.
  return xrpose::demodulate(format_of(signal), x, offset, signal.metric ? &pilots : nullptr, floor,
                            slot);
}

}  // namespace xrpose
