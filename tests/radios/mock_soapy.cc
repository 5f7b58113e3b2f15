// A SoapySDR driver on files in the working folder. It receives rx.cf32 and then zeros, transmits
// into tx.cf32, and lists its settings in settings.txt and its timed bursts in bursts.txt.
//   like=HackRF|PlutoSDR|bladeRF|Lime  whose rates, clock and reports of a drop it has
//   drop_at=N,drop=M              loses M samples after the first N
//   channels=2                    has a second channel, which alone hears rx.cf32
//   die_at=N                      fails every read or write after N samples, as when unplugged
//   slow=N                        receives N times slower than real time, not as fast as it can
//   clock=N                       its clock shows N ms whenever it is asked
#include <SoapySDR/Device.hpp>
#include <SoapySDR/Registry.hpp>
#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstring>
#include <fstream>
#include <thread>

namespace {

using namespace SoapySDR;
using Name = const std::string&;
constexpr size_t SAMPLE_BYTES = 8;

class Mock : public Device {
 public:
  explicit Mock(Kwargs args)
      : like_(args["like"]),
        drop_at_(std::stoll("0" + args["drop_at"])),
        drop_(std::stoll("0" + args["drop"])),
        die_at_(std::stoll("0" + args["die_at"])),
        slow_(std::stoll("0" + args["slow"])),
        clock_(std::stoll("0" + args["clock"])),
        channels_(args.count("channels") ? std::stoul(args["channels"]) : 1) {}

  size_t getNumChannels(int) const override { return channels_; }
  bool hasHardwareTime(Name) const override { return like_ == "bladeRF" || like_ == "Lime"; }
  long long getHardwareTime(Name) const override { return clock_ * 1000000; }
  bool getFullDuplex(int, size_t) const override { return like_ != "HackRF"; }
  bool hasGainMode(int direction, size_t) const override { return direction == SOAPY_SDR_RX; }
  Range getGainRange(int, size_t) const override { return {0, 60}; }
  RangeList getFrequencyRange(int, size_t) const override { return {{70e6, 6e9}}; }
  RangeList getBandwidthRange(int, size_t) const override {
    return {{3.5e6, 3.5e6}, {5e6, 5e6}, {10e6, 10e6}};
  }
  RangeList getSampleRateRange(int, size_t) const override {
    if (like_ != "HackRF") return {{1e5, 61.44e6}};
    RangeList rates;
    for (int mega = 1; mega <= 20; ++mega) rates.emplace_back(mega * 1e6, mega * 1e6);
    return rates;
  }

  void setGainMode(int, size_t, bool automatic) override { note("automatic", automatic); }
  void setGain(int, size_t, double gain) override { note("gain", gain); }
  void setBandwidth(int, size_t, double width) override { note("bandwidth", width); }
  void setSampleRate(int, size_t, double rate) override { note("rate", rate_ = rate); }
  void setFrequency(int, size_t, double hertz, const Kwargs&) override {
    note("frequency", frequency_ = hertz);
  }
  double getSampleRate(int, size_t) const override { return rate_; }
  double getFrequency(int, size_t) const override { return frequency_; }

  Stream* setupStream(int direction, Name, const std::vector<size_t>& channels,
                      const Kwargs&) override {
    if (direction == SOAPY_SDR_RX) {
      streamed_ = channels.size();
      received_.open("rx.cf32", std::ios::in | std::ios::binary);
      return reinterpret_cast<Stream*>(&received_);
    }
    sent_.open("tx.cf32", std::ios::out | std::ios::binary);
    return reinterpret_cast<Stream*>(&sent_);
  }
  void closeStream(Stream* stream) override { reinterpret_cast<std::fstream*>(stream)->close(); }
  size_t getStreamMTU(Stream*) const override { return 1 << 16; }

  int readStream(Stream*, void* const* buffers, size_t count, int& flags, long long& nanoseconds,
                 long) override {
    if (dead(position_)) return SOAPY_SDR_STREAM_ERROR;
    if (drop_ && position_ == drop_at_) {
      position_ += drop_;
      received_.seekg(position_ * SAMPLE_BYTES);
      if (like_ != "PlutoSDR" && like_ != "Lime") return SOAPY_SDR_OVERFLOW;
    }
    if (position_ < drop_at_) count = std::min<size_t>(count, drop_at_ - position_);
    for (size_t n = 0; n < streamed_; ++n) std::memset(buffers[n], 0, count * SAMPLE_BYTES);
    received_.read(static_cast<char*>(buffers[streamed_ - 1]), count * SAMPLE_BYTES);
    nanoseconds = std::llround(position_ * 1e9 / rate_);
    flags = hasHardwareTime("") ? SOAPY_SDR_HAS_TIME : 0;
    position_ += count;
    std::this_thread::sleep_for(std::chrono::duration<double>(slow_ * count / rate_));
    return count;
  }

  int writeStream(Stream*, const void* const* buffers, size_t count, int& flags,
                  long long nanoseconds, long) override {
    if (dead(written_)) return SOAPY_SDR_STREAM_ERROR;
    if (flags & SOAPY_SDR_HAS_TIME) {
      std::ofstream("bursts.txt", std::ios::app) << nanoseconds << ' ' << written_ << '\n';
      count = std::min<size_t>(count, 1000);  // Drivers take a part, as their buffers allow.
    }
    written_ += count;
    sent_.write(static_cast<const char*>(buffers[0]), count * SAMPLE_BYTES);
    return count;
  }

 private:
  bool dead(long long samples) const {
    if (!die_at_ || samples < die_at_) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(10));  // gr-soapy logs every failure.
    return true;
  }

  static void note(Name name, double value) {
    std::ofstream("settings.txt", std::ios::app) << name << ' ' << std::to_string(value) << '\n';
  }

  std::string like_;
  long long drop_at_, drop_, die_at_, slow_, clock_, position_ = 0, written_ = 0;
  size_t channels_, streamed_ = 0;
  double rate_ = 0, frequency_ = 0;
  std::fstream received_, sent_;
};

Registry registry(
    "mock", [](const Kwargs& args) { return KwargsList{args}; },
    [](const Kwargs& args) -> Device* { return new Mock(args); }, SOAPY_SDR_ABI_VERSION);

}  // namespace
