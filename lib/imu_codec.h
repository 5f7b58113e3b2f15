// The IMU codec of air format 2. docs/codec.md is its specification, and has the same terms.
#pragma once

#include <array>
#include <cstdint>

namespace xrpose {

class RangeEncoder;
class RangeDecoder;

class ImuCodec {
 public:
  static constexpr int kSensors = 17;
  // A frame's two passes, each for a sensor that the reference lacks and for one that it has.
  enum Block { kRotation, kRotationChange, kAcceleration, kAccelerationChange, kBlocks };

  struct Sensor {
    int place;         // In a frame.
    int parent, twin;  // Earlier in the order of coding, or -1.
    int resolution;    // Steps in a unit of the modified Rodrigues parameters.
    int step;          // Of accelerations at level 0, in 1/32 m/s².
  };
  struct Model {
    int weight, gains[3], means[3];
  };
  // What each term adds to a residual's scale.
  struct Context {
    int constant, own, parent, neighbour, earlier, rotation;
    int start;  // The magnitude that stands in for those of a sensor that is not there.
  };
  using Sensors = std::array<Sensor, kSensors>;  // In the order of coding.
  // The last of each block serves any sensor whose parent is absent.
  using Models = std::array<std::array<Model, kSensors + 1>, kBlocks>;
  using Contexts = std::array<Context, kBlocks>;
  using Levels = std::array<int, kSensors + 1>;  // The first to try, by how many are present.

  struct Summary {
    int length, frame_length, clipped;
  };

  // Throws std::invalid_argument for tables or a size that are out of range.
  ImuCodec(const Sensors& sensors, const Models& models, const Contexts& contexts,
           const Levels& levels, int payload_bits);

  int payload_bits() const { return payload_bits_; }

  // Bits are bytes of 0 or 1. `reference` and `previous` may be null.
  Summary encode(const float* frame, const float* reference, const float* previous,
                 uint8_t* bits) const;
  // Returns whether it found the previous frame, which is otherwise all NaN.
  bool decode(const uint8_t* bits, const float* reference, float* frame, float* previous) const;

 private:
  struct Frame;
  struct Precision;

  int load(const float* values, Frame& frame) const;
  void store(const Frame& frame, float* values) const;
  bool put_frame(const Frame& frame, const Frame& reference, RangeEncoder& encoder,
                 Frame& decoded) const;
  void take_frame(const Frame& reference, RangeDecoder& decoder, Frame& decoded) const;
  template <class Coder>
  bool code_values(Coder coder, Precision precision, const Frame& reference, Frame& decoded) const;

  Sensors sensors_;
  Models models_;
  Contexts contexts_;
  Levels levels_;
  int payload_bits_;
};

}  // namespace xrpose
