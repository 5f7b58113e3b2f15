#include "imu_codec.h"

#include <stdexcept>

#include "range_coder.h"
#include "rotations.h"
#include "samples.h"

namespace xrpose {
namespace {

constexpr int kSensors = ImuCodec::kSensors;
constexpr uint32_t kAllPresent = (1 << kSensors) - 1;
constexpr int kLevelBits = 3, kExtensionLengthBits = 6;
constexpr int kPlainLevel = 5;            // At which any frame fits in the plain style.
constexpr float kMostAcceleration = 160;  // m/s², the 16 g of common sensors.
constexpr Quaternion kIdentity{0, 0, 0, 1};

enum Presence { kAll, kAsReference, kListed };
enum Style { kFine, kPlain, kHalf, kQuarter };

constexpr uint32_t bit_of(int sensor) { return 1 << (kSensors - 1 - sensor); }

// A joint turns in its parent's axes. A change since the reference is in the world's, so that no
// prediction depends on the reference's rounding errors, which would then grow along a chain.
Quaternion compose(const Quaternion& base, const Quaternion& turn, bool known) {
  return known ? product(turn, base) : product(base, turn);
}

// So many ones, and a zero after fewer than `most`.
void put_unary(RangeEncoder& encoder, int value, int most) {
  for (int i = 0; i <= value && i < most; i++) encoder.put_field(i < value, 1);
}

int take_unary(RangeDecoder& decoder, int most) {
  int value = 0;
  while (value < most && decoder.take_field(1)) value++;
  return value;
}

// The magnitudes of one pass's residuals so far, which set the scales of the next.
class History {
 public:
  // Codes a sensor's three residuals by `code(axis, distribution)`, which returns each.
  template <class Code>
  void add(int sensor, int ancestor, int neighbour, int rotation, const ImuCodec::Model& model,
           const ImuCodec::Context& context, Code code) {
    const int64_t shared =
        context.constant + int64_t(context.rotation) * rotation +
        int64_t(context.parent) * (ancestor < 0 ? 3 * context.start : sums_[ancestor]) +
        int64_t(context.earlier) * (count_ ? total_ / count_ : 3 * context.start);
    int sum = 0;
    for (int axis = 0; axis < 3; axis++) {
      const int64_t beside = neighbour < 0 ? context.start : magnitudes_[neighbour][axis];
      const int64_t terms = shared + context.neighbour * beside + int64_t(context.own) * sum;
      const auto& distribution = Distribution::with_scale(model.gains[axis] * terms >> 7);
      sum += magnitudes_[sensor][axis] = std::abs(code(axis, distribution));
    }
    sums_[sensor] = sum, total_ += sum, count_++;
  }

  int sum(int sensor) const { return sums_[sensor]; }

 private:
  int magnitudes_[kSensors][3], sums_[kSensors];
  unsigned total_ = 0, count_ = 0;
};

// The two ends of `code_values`. `code` takes a residual in steps, and returns it as it was sent.
template <class Frame>
struct Sending {
  const Frame& frame;
  RangeEncoder& encoder;
  int most_bits;
  bool in_range = true;

  Vector rotation(int sensor, const Quaternion& base, bool known) const {
    return to_rodrigues(compose(inverse(base), frame.rotations[sensor], known));
  }
  Vector acceleration(int sensor) const { return frame.accelerations[sensor]; }
  int code(double steps, const Distribution& distribution) {
    const int residual = rounded(steps, kLargestResidual);
    encoder.put(residual, distribution);
    return residual;
  }
  int code_plain(double steps, int largest) {
    const int residual = rounded(steps, largest);
    encoder.put_uniform(residual, largest);
    return residual;
  }
  bool failed() const { return !in_range || encoder.length() + 2 > most_bits; }

 private:
  int rounded(double steps, int largest) {
    const long nearest = std::lrint(steps);
    if (-largest <= nearest && nearest <= largest) return nearest;
    in_range = false;
    return 0;
  }
};

struct Receiving {
  RangeDecoder& decoder;

  Vector rotation(int, const Quaternion&, bool) const { return {}; }
  Vector acceleration(int) const { return {}; }
  int code(double, const Distribution& distribution) { return decoder.take(distribution); }
  int code_plain(double, int largest) { return decoder.take_uniform(largest); }
  bool failed() const { return false; }
};

}  // namespace

// Its sensors are in the order of coding.
struct ImuCodec::Frame {
  uint32_t mask = 0;
  std::array<Quaternion, kSensors> rotations;
  std::array<Vector, kSensors> accelerations;

  bool has(int sensor) const { return sensor >= 0 && mask & bit_of(sensor); }
};

struct ImuCodec::Precision {
  Style style;
  int level;
};

ImuCodec::ImuCodec(const Sensors& sensors, const Models& models, const Contexts& contexts,
                   const Levels& levels, int payload_bits)
    : sensors_(sensors),
      models_(models),
      contexts_(contexts),
      levels_(levels),
      payload_bits_(payload_bits) {
  const auto within = [](int value, int least, int most) {
    return least <= value && value <= most;
  };
  bool valid = payload_bits % 8 == 0 && within(payload_bits, 0, BitString::kMostBits - 64);
  for (int level : levels) valid &= within(level, 0, kPlainLevel);
  uint32_t places = 0;
  for (int s = 0; s < kSensors && valid; s++) {
    const auto [place, parent, twin, resolution, step] = sensors[s];
    valid = within(place, 0, kSensors - 1) && within(parent, -1, s - 1) &&
            within(twin, -1, s - 1) && within(resolution, 4, kLargestResidual) &&
            within(step, 1, 16);
    if (valid) places |= bit_of(place);
  }
  if (!valid || places != kAllPresent) throw std::invalid_argument("the codec's tables are wrong");
}

// Returns how many accelerations it had to clip.
int ImuCodec::load(const float* values, Frame& frame) const {
  int clipped = 0, largest;
  for (int s = 0; s < kSensors; s++) {
    const float* matrix = values + 9 * sensors_[s].place;
    const float* felt = values + 9 * kSensors + 3 * sensors_[s].place;
    const auto [x, y, z, w] = frame.rotations[s] = to_quaternion(matrix, largest);
    if (!is_present(matrix, felt) || !std::isfinite(x + y + z + w)) continue;
    frame.mask |= bit_of(s);
    for (int axis = 0; axis < 3; axis++) {
      frame.accelerations[s][axis] = std::clamp(felt[axis], -kMostAcceleration, kMostAcceleration);
      clipped += std::abs(felt[axis]) > kMostAcceleration;
    }
  }
  return clipped;
}

void ImuCodec::store(const Frame& frame, float* values) const {
  for (int s = 0; s < kSensors; s++) {
    float* matrix = values + 9 * sensors_[s].place;
    float* felt = values + 9 * kSensors + 3 * sensors_[s].place;
    if (frame.has(s)) {
      to_matrix(frame.rotations[s], matrix);
      std::copy_n(frame.accelerations[s].begin(), 3, felt);
    } else {
      std::fill_n(matrix, 9, NAN), std::fill_n(felt, 3, NAN);
    }
  }
}

// Both ends run this, so the encoder predicts from just what the decoder will have, and no error
// is handed on. `decoded` comes with its mask. Returns whether the values could be sent.
template <class Coder>
bool ImuCodec::code_values(Coder coder, Precision precision, const Frame& reference,
                           Frame& decoded) const {
  const bool plain = precision.style == kPlain;
  // Three values, each a prediction plus a residual in units of 1 / `steps`. The plain style
  // predicts nothing, and takes all residuals up to `largest` as equally likely.
  const auto code_vector = [&](History& history, int s, int ancestor, Block block, int rotation,
                               const Vector& truth, const Vector& origin, const Vector& inherited,
                               double steps, int largest) {
    const auto [place, parent, twin, resolution, step] = sensors_[s];
    const Model& model = models_[block][ancestor == parent ? s : kSensors];
    const double size = 1 / steps;
    Vector values;
    if (plain) {
      for (int i = 0; i < 3; i++) values[i] = coder.code_plain(truth[i] * steps, largest) * size;
      return values;
    }
    history.add(s, ancestor, decoded.has(twin) ? twin : ancestor, rotation, model, contexts_[block],
                [&](int i, const Distribution& distribution) {
                  const double predicted =
                      origin[i] + model.weight / 16.0 * inherited[i] + model.means[i] / 256.0;
                  const int residual = coder.code((truth[i] - predicted) * steps, distribution);
                  values[i] = predicted + residual * size;
                  return residual;
                });
    return values;
  };

  std::array<int, kSensors> ancestors;   // The nearest that are present.
  std::array<Vector, kSensors> changes;  // Since the reference.
  History rotations{}, accelerations{};
  for (int s = 0; s < kSensors && !coder.failed(); s++) {
    const int parent = sensors_[s].parent;
    const int ancestor = ancestors[s] =
        parent < 0 || decoded.has(parent) ? parent : ancestors[parent];
    if (!decoded.has(s)) continue;
    const bool known = reference.has(s);
    const Quaternion& base = known                     ? reference.rotations[s]
                             : ancestor >= 0 && !plain ? decoded.rotations[ancestor]
                                                       : kIdentity;
    const int resolution = sensors_[s].resolution >> std::max(precision.style - kPlain, 0);
    const Vector turn =
        code_vector(rotations, s, ancestor, known ? kRotationChange : kRotation, 0,
                    coder.rotation(s, base, known), {},
                    known && ancestor >= 0 ? changes[ancestor] : Vector{}, resolution, resolution);
    decoded.rotations[s] = compose(base, from_rodrigues(turn), known);
    changes[s] = known ? turn : Vector{};
  }
  for (int s = 0; s < kSensors && !coder.failed(); s++) {
    if (!decoded.has(s)) continue;
    const int ancestor = ancestors[s], step = sensors_[s].step << precision.level;
    const bool known = reference.has(s);
    const Vector origin = known ? reference.accelerations[s] : Vector{};
    const Vector inherited =
        ancestor < 0 ? Vector{} : (known ? changes : decoded.accelerations)[ancestor];
    const Vector felt =
        code_vector(accelerations, s, ancestor, known ? kAccelerationChange : kAcceleration,
                    rotations.sum(s), coder.acceleration(s), origin, inherited, 32.0 / step,
                    (32 * int(kMostAcceleration) + step - 1) / step);
    for (int i = 0; i < 3; i++) {
      decoded.accelerations[s][i] =
          std::clamp<double>(felt[i], -kMostAcceleration, kMostAcceleration);
      changes[s][i] = known ? decoded.accelerations[s][i] - origin[i] : 0;
    }
  }
  return !coder.failed();
}

// Appends `frame` at the finest precision that fits. Returns whether any did.
VECTORISED bool ImuCodec::put_frame(const Frame& frame, const Frame& reference,
                                    RangeEncoder& encoder, Frame& decoded) const {
  decoded.mask = frame.mask;
  const Presence presence = frame.mask == kAllPresent      ? kAll
                            : frame.mask == reference.mask ? kAsReference
                                                           : kListed;
  for (int rung = levels_[__builtin_popcount(frame.mask)]; rung <= kPlainLevel + kQuarter; rung++) {
    // Accelerations give way first. Then come the other styles, at levels 5, 6 and 7.
    const Style style = Style(std::max(rung - kPlainLevel, 0));
    const int level = rung - (style != kFine);
    RangeEncoder attempt = encoder;
    put_unary(attempt, presence, kListed);
    if (presence == kListed) attempt.put_field(frame.mask, kSensors);
    attempt.put_field(level, kLevelBits);
    put_unary(attempt, style, kQuarter);
    if (code_values(Sending<Frame>{frame, attempt, payload_bits_}, {style, level}, reference,
                    decoded)) {
      attempt.end_run();
      encoder = attempt;
      return true;
    }
  }
  return false;
}

VECTORISED void ImuCodec::take_frame(const Frame& reference, RangeDecoder& decoder,
                                     Frame& decoded) const {
  const int presence = take_unary(decoder, kListed);
  decoded.mask = presence == kAll           ? kAllPresent
                 : presence == kAsReference ? reference.mask
                                            : decoder.take_field(kSensors);
  const int level = decoder.take_field(kLevelBits);
  const Style style = Style(take_unary(decoder, kQuarter));
  decoder.start_run();
  code_values(Receiving{decoder}, {style, level}, reference, decoded);
  decoder.end_run();
}

ImuCodec::Summary ImuCodec::encode(const float* frame, const float* reference,
                                   const float* previous, uint8_t* bits) const {
  Frame source, known, decoded;
  const int clipped = load(frame, source);
  if (reference) load(reference, known);
  RangeEncoder encoder;
  if (!put_frame(source, known, encoder, decoded)) {
    throw std::invalid_argument("the codec's payload is too short for a frame");
  }
  const int frame_length = encoder.length();
  if (previous) {
    Frame earlier, restated;
    load(previous, earlier);
    RangeEncoder longer = encoder;
    longer.put_field(0, 1);  // No extension.
    longer.put_field(1, 1);
    if (put_frame(earlier, decoded, longer, restated)) encoder = longer;
  }
  encoder.bits().unpack(payload_bits_, bits);
  return {encoder.length(), frame_length, clipped};
}

bool ImuCodec::decode(const uint8_t* bits, const float* reference, float* frame,
                      float* previous) const {
  Frame known, decoded, restated;
  if (reference) load(reference, known);
  RangeDecoder decoder(bits, payload_bits_);
  take_frame(known, decoder, decoded);
  store(decoded, frame);
  if (!previous) return false;
  if (decoder.take_field(1)) decoder.skip(decoder.take_field(kExtensionLengthBits) + 1);
  const bool has_previous = decoder.take_field(1);
  if (has_previous) take_frame(decoded, decoder, restated);
  store(restated, previous);
  return has_previous;
}

}  // namespace xrpose
