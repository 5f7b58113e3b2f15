#include "ldpc.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <stdexcept>

#include "samples.h"

namespace xrpose {
namespace {

constexpr int kCoreRows = 4, kPuncturedColumns = 2, kLanes = 32;

// A log-likelihood ratio in fixed point. Positive means 0, which spares the check nodes a sign.
using Soft = int16_t;
constexpr float kSoftUnit = 42;
// A column has up to 30 edges. Their messages and a filler bit's value add up to less than 2^15.
constexpr Soft kLargestMessage = 800, kFiller = 8000;
// The core alone has light code words, so its checks end the decoding only once every bit is sure.
constexpr Soft kSure = 3 * kSoftUnit;
constexpr int kMostIterations = 50;
// Iterations without progress before giving up. Hopeless words only ever run rescaled.
constexpr int kPatience = 10, kRescaledPatience = 3;
// In the mean magnitude of the posterior LLRs.
constexpr float kLeastProgress = 0.05f * kSoftUnit;

template <class T, class Use>
T* scratch_of(size_t count) {
  return reinterpret_cast<T*>(scratch<Use>(count * sizeof(T) / sizeof(Sample) + 1));
}

// A loop that becomes whole vectors, with no remainder and no test for overlap.
template <class Step>
inline void for_each_lane(int width, Step step) {
  for (ptrdiff_t start = 0; start < width; start += kLanes) {
#pragma GCC ivdep
    for (ptrdiff_t lane = 0; lane < kLanes; lane++) step(start + lane);
  }
}

// Continues the first `period` values up to `count`.
template <class T>
inline void repeat(T* values, int period, int count) {
  for (int done = period; done < count; done *= 2) {
    std::copy_n(values, std::min(done, count - done), values + done);
  }
}

template <int kWays, bool kInverse, class T>
inline void shuffle(const T* __restrict in, ptrdiff_t count, T* __restrict out) {
  const ptrdiff_t length = count / kWays;
#pragma GCC ivdep
  for (ptrdiff_t i = 0; i < length; i++) {
    for (int way = 0; way < kWays; way++) {
      const ptrdiff_t apart = way * length + i, together = i * kWays + way;
      out[kInverse ? apart : together] = in[kInverse ? together : apart];
    }
  }
}

// The bit interleaver writes `ways` rows and reads columns. That is a perfect shuffle for each
// prime factor of `ways`, and those vectorise. Returns whichever buffer holds the result.
template <bool kInverse, class T>
inline T* interleave(T* values, T* spare, int count, int ways) {
  for (; ways % 2 == 0; ways /= 2, std::swap(values, spare)) {
    shuffle<2, kInverse>(values, count, spare);
  }
  if (ways == 1) return values;
  shuffle<3, kInverse>(values, count, spare);
  return spare;
}

inline Soft magnitude(Soft x) { return std::abs(x); }

inline Soft limited(Soft x) {
  return std::max<Soft>(std::min<Soft>(x, kLargestMessage), -kLargestMessage);
}

// ln(2 cosh(x / 2)) as Huber's function: a parabola that joins |x| / 2 at an LLR of about 3.
inline Soft log_cosh(Soft x) {
  constexpr Soft kJoint = 128;
  const uint16_t size = magnitude(x), inside = kJoint - std::min<Soft>(size, kJoint);
  return uint16_t(size + uint16_t(inside * inside) / (2 * kJoint)) / 2;
}

// The LLR of the sum of two bits.
inline Soft box_plus(Soft a, Soft b) { return log_cosh(a + b) - log_cosh(a - b); }

// The mean information in a bit, 1 - H(1 / (1 + exp(scale llr))), if those LLRs are calibrated.
inline float information(const float* llr, int count, float scale) {
  constexpr int kSteps = 1024;  // Sums of integers vectorise.
  int total = 0;
  for (int i = 0; i < count; i++) {
    const float square = llr[i] * scale * (llr[i] * scale);
    // This rational function is within 0.02 of it.
    const float share = kSteps - kSteps / (1 + square * (0.18f + 0.012f * square));
    total += int(std::max(0.f, share + 0.5f));
  }
  return float(total) / kSteps / count;
}

// The scale at which LLRs claim just the information that a code of this rate needs.
inline float threshold_scale(const float* llr, int count, float rate) {
  const float needed = rate + 0.3f * rate * (1 - rate);
  float octaves = 0;
  for (float step = 16; step > 0.05f; step /= 2) {
    octaves += information(llr, count, std::exp2(octaves)) < needed ? step : -step;
  }
  return std::exp2(octaves);
}

inline void require(bool condition) {
  if (!condition) throw std::invalid_argument("these sizes and entries make no LDPC code");
}

}  // namespace

LdpcCode::LdpcCode(int k, int n, int bits_per_symbol, int lifting, int systematic_columns,
                   const std::vector<std::array<int, 3>>& entries)
    : k_(k),
      n_(n),
      bits_per_symbol_(bits_per_symbol),
      lifting_(lifting),
      systematic_columns_(systematic_columns),
      core_columns_(systematic_columns + kCoreRows),
      width_((lifting + kLanes - 1) / kLanes * kLanes),
      stride_(2 * width_) {
  // The upper limits only keep sums and products within an int.
  require(0 < lifting && lifting <= 1024 && 0 < systematic_columns && systematic_columns <= 1024);
  require(kPuncturedColumns * lifting <= k && k <= systematic_columns * lifting);
  require(k < n && n <= 1 << 20 && entries.size() <= 1024);
  require(bits_per_symbol > 0 && 24 % bits_per_symbol == 0 && n % bits_per_symbol == 0);
  const int parity_bits = n - k + kPuncturedColumns * lifting;
  const int sent_rows = std::max(kCoreRows, (parity_bits + lifting - 1) / lifting);
  for (const auto& [row, column, shift] : entries) {
    require(row >= 0 && column >= 0 && shift >= 0);
    const bool filler = column < systematic_columns && column * lifting >= k;
    if (row >= sent_rows || column >= core_columns_ || filler) continue;
    if (row >= int(rows_.size())) rows_.emplace_back();
    require(row + 1 == int(rows_.size()));
    rows_[row].push_back({column, shift % lifting});
    // Two of this column's three shifts in the core are equal, which leaves the third.
    if (row < kCoreRows && column == systematic_columns) first_parity_shift_ ^= shift % lifting;
    largest_degree_ = std::max<int>(largest_degree_, rows_[row].size());
    edge_count_++;
  }
  require(rows_.size() >= kCoreRows && first_parity_shift_ < lifting);
  for (int row = 0; row < kCoreRows; row++) require(rows_[row].size() > 1);

  // Short rows first: they tell most about the punctured columns, which saves an iteration.
  schedule_.resize(rows_.size());
  std::iota(schedule_.begin(), schedule_.end(), 0);
  std::stable_sort(schedule_.begin(), schedule_.end(),
                   [&](int a, int b) { return rows_[a].size() < rows_[b].size(); });
}

template <class Visit>
void LdpcCode::for_each_run(Visit visit) const {
  const int first = kPuncturedColumns * lifting_;
  const std::pair<int, int> systematic{first, k_ - first},
      parity{systematic_columns_ * lifting_, rows_.size() * lifting_};
  for (int done = 0; done < n_;) {
    for (const auto& [start, length] : {systematic, parity}) {
      const int count = std::min(length, n_ - done);
      visit(done, start, count);
      done += count;
    }
  }
}

VECTORISED void LdpcCode::encode(const uint8_t* bits, uint8_t* code_word) const {
  const int z = lifting_, width = width_, stride = stride_, rows = rows_.size();
  const int mother_size = (systematic_columns_ + rows) * z + width;
  uint8_t* const columns =
      scratch_of<uint8_t, LdpcCode>((core_columns_ + 1) * stride + mother_size + n_);
  uint8_t *const sum = columns + core_columns_ * stride, *const mother = sum + stride;
  // Adds to `total` the row's blocks in the columns before `end`.
  const auto add_row = [&](int row, int end, uint8_t* total) {
    for (const Edge edge : rows_[row]) {
      if (edge.column >= end) continue;
      const uint8_t* block = columns + edge.column * stride + edge.shift;
      for_each_lane(width, [=](auto i) { total[i] ^= block[i]; });
    }
  };
  const auto store = [&](int column) {
    std::copy_n(mother + column * z, z, columns + column * stride);
    repeat(columns + column * stride, z, 2 * z);
  };
  const auto solve = [&](int row, int column) {
    uint8_t* parity = mother + column * z;
    for_each_lane(width, [=](auto i) { parity[i] = 0; });
    add_row(row, column, parity);
  };

  std::transform(bits, bits + k_, mother, [](uint8_t bit) { return bit & 1; });
  std::fill(mother + k_, mother + systematic_columns_ * z, 0);
  for (int column = 0; column < systematic_columns_; column++) store(column);
  // In the sum of the core's rows all parity cancels but one block of the first column.
  std::fill_n(sum, width, 0);
  for (int row = 0; row < kCoreRows; row++) add_row(row, systematic_columns_, sum);
  std::rotate_copy(sum, sum + z - first_parity_shift_, sum + z, mother + systematic_columns_ * z);
  store(systematic_columns_);
  for (int row = 0; row + 1 < kCoreRows; row++) {
    solve(row, systematic_columns_ + row + 1);
    store(systematic_columns_ + row + 1);
  }
  for (int row = kCoreRows; row < rows; row++) solve(row, systematic_columns_ + row);

  for_each_run(
      [&](int to, int from, int count) { std::copy_n(mother + from, count, code_word + to); });
  const uint8_t* sent = interleave<false>(code_word, mother + mother_size, n_, bits_per_symbol_);
  if (sent != code_word) std::copy_n(sent, n_, code_word);
}

// Layered belief propagation. All the checks of a row of blocks are updated at once, one a lane.
class LdpcCode::Decoder {
 public:
  explicit Decoder(const LdpcCode& code)
      : code_(code), z_(code.lifting_), width_(code.width_), stride_(code.stride_) {
    const int columns = code.systematic_columns_ + code.rows_.size();
    const std::pair<Soft**, int> parts[] = {{&posteriors_, code.core_columns_ * stride_},
                                            {&messages_, code.edge_count_ * width_},
                                            {&extensions_, code.rows_.size() * width_},
                                            {&inputs_, code.largest_degree_ * width_},
                                            {&prefixes_, code.largest_degree_ * width_},
                                            {&suffix_, width_},
                                            {&mother_, columns * width_},
                                            {&received_, 2 * code.n_}};
    size_t total = 0;
    for (const auto& part : parts) total += part.second;
    Soft* next = scratch_of<Soft, Decoder>(total);
    for (const auto& [part, size] : parts) *part = next, next += size;
    thread_local std::vector<int> rotations;
    rotations.resize(code.core_columns_);
    rotations_ = rotations.data();
  }

  // Whether it finds a code word. It gives up once the bits' total confidence stops growing.
  bool run(const float* llr, float scale, int patience) {
    load(llr, scale);
    int best = 0;
    for (int iteration = 0, stalled = 0; iteration < kMostIterations; iteration++) {
      Soft* messages = messages_;
      for (const int row : code_.schedule_) {
        update(row, messages);
        messages += code_.rows_[row].size() * width_;
      }
      const auto [least, total] = confidence();
      if (least >= kSure && core_is_satisfied()) return true;
      if (total > best + kLeastProgress * code_.k_) {
        best = total, stalled = 0;
      } else if (++stalled == patience) {
        break;
      }
    }
    return core_is_satisfied() && confidence().first > 0;
  }

  void decide(uint8_t* bits) const {
    for (int column = 0; column * z_ < code_.k_; column++) {
      const Soft* posterior = block({column, 0});
      const int count = std::min(z_, code_.k_ - column * z_);
      std::transform(posterior, posterior + count, bits + column * z_,
                     [](Soft x) { return x < 0; });
    }
  }

 private:
  // Undoes the rate matching, and forgets all messages.
  void load(const float* llr, float scale) {
    const int n = code_.n_, systematic = code_.systematic_columns_, rows = code_.rows_.size();
    const float factor = -scale * kSoftUnit;
    for (int i = 0; i < n; i++) {
      // In this order the comparisons turn NaN into 0.
      const float value = llr[i] * factor;
      const int size = std::min<float>(kLargestMessage, std::max(0.f, std::fabs(value) + 0.5f));
      received_[i] = value < 0 ? -size : size;
    }
    const Soft* selected = interleave<true>(received_, received_ + n, n, code_.bits_per_symbol_);
    std::fill_n(mother_, (systematic + rows) * z_, 0);
    std::fill(mother_ + code_.k_, mother_ + systematic * z_, kFiller);
    code_.for_each_run([&](int from, int to, int count) {
      std::transform(selected + from, selected + from + count, mother_ + to, mother_ + to,
                     [](Soft a, Soft b) { return limited(a + b); });
    });
    for (int column = 0; column < systematic + rows; column++) {
      const bool core = column < code_.core_columns_;
      Soft* values = core ? posteriors_ + column * stride_ : extension(column - systematic);
      std::copy_n(mother_ + column * z_, z_, values);
      repeat(values, z_, core ? z_ + width_ : width_);
    }
    std::fill_n(rotations_, code_.core_columns_, 0);
    std::fill_n(messages_, code_.edge_count_ * width_, 0);
  }

  // The posterior LLRs that an edge brings to its row's checks.
  const Soft* block(Edge edge) const {
    const int offset = edge.shift - rotations_[edge.column];
    return posteriors_ + edge.column * stride_ + (offset < 0 ? offset + z_ : offset);
  }

  // The received LLRs of an extension's own parity bits.
  Soft* extension(int row) const { return extensions_ + row * width_; }

  // Each edge's new message is the box-plus of the inputs before it and of those after it.
  void update(int row, Soft* messages) {
    const Edge* edges = code_.rows_[row].data();
    const int last = code_.rows_[row].size() - 1, width = width_, z = z_;
    const bool extended = row >= kCoreRows;
    Soft* const suffix = suffix_;
    // What precedes edge e. An extension's own parity comes first, and needs no message back.
    const auto prefix = [&](int e) {
      return extended && e == 0 ? extension(row) : prefixes_ + e * width;
    };

    for (int e = 0; e <= last; e++) {
      const Soft *posterior = block(edges[e]), *message = messages + e * width, *before = prefix(e);
      Soft *input = inputs_ + e * width, *after = e == last ? suffix : prefix(e + 1);
      if (e == last || (e == 0 && !extended)) {
        for_each_lane(width,
                      [=](auto i) { after[i] = limited(input[i] = posterior[i] - message[i]); });
      } else {
        for_each_lane(width, [=](auto i) {
          after[i] = box_plus(before[i], limited(input[i] = posterior[i] - message[i]));
        });
      }
    }
    for (int e = last; e >= 0; e--) {
      const Soft *input = inputs_ + e * width, *before = prefix(e);
      Soft *message = messages + e * width, *posterior = posteriors_ + edges[e].column * stride_;
      // The column stays in this row's rotation. Lanes past `z` repeat the first ones, so the two
      // stores agree where they overlap.
      rotations_[edges[e].column] = edges[e].shift;
      const auto send = [=](auto i, Soft value) {
        const Soft sum = input[i] + value;
        message[i] = value, posterior[i] = sum, posterior[i + z] = sum;
      };
      if (e == last) {
        for_each_lane(width, [=](auto i) { send(i, before[i]); });
      } else if (e > 0) {
        for_each_lane(width, [=](auto i) {
          const Soft value = box_plus(before[i], suffix[i]);
          suffix[i] = box_plus(suffix[i], limited(input[i]));
          send(i, value);
        });
      } else if (extended) {
        for_each_lane(width, [=](auto i) { send(i, box_plus(before[i], suffix[i])); });
      } else {
        for_each_lane(width, [=](auto i) { send(i, suffix[i]); });
      }
    }
  }

  // The least and the total magnitude of the posterior LLRs in the columns of information bits.
  std::pair<Soft, int> confidence() const {
    Soft least[kLanes];
    int totals[kLanes] = {};
    std::fill_n(least, kLanes, kLargestMessage);
    for (int column = 0; column * z_ < code_.k_; column++) {
      for (int start = 0; start < width_; start += kLanes) {
        const Soft* posterior = posteriors_ + column * stride_ + start;
        for (int lane = 0; lane < kLanes; lane++) {
          const Soft size = magnitude(posterior[lane]);
          least[lane] = std::min(least[lane], size), totals[lane] += size;
        }
      }
    }
    Soft lowest = kLargestMessage;
    for (const Soft each : least) lowest = std::min(lowest, each);
    return {lowest, std::accumulate(totals, totals + kLanes, 0)};
  }

  bool core_is_satisfied() {
    Soft* const parity = suffix_;
    for (int row = 0; row < kCoreRows; row++) {
      for_each_lane(width_, [=](auto i) { parity[i] = 0; });
      for (const Edge edge : code_.rows_[row]) {
        const Soft* posterior = block(edge);
        for_each_lane(width_, [=](auto i) { parity[i] ^= posterior[i]; });
      }
      Soft any = 0;
      for (int i = 0; i < width_; i++) any |= parity[i];
      if (any < 0) return false;
    }
    return true;
  }

  const LdpcCode& code_;
  const int z_, width_, stride_;
  Soft *posteriors_, *messages_, *extensions_, *inputs_, *prefixes_, *suffix_, *mother_, *received_;
  // The shift of the edge that last wrote each core column.
  int* rotations_;
};

// Belief propagation needs calibrated LLRs. Where they fail as they are, or claim too little to
// succeed, it runs at the scale that they would have if the word could only just be decoded.
VECTORISED void LdpcCode::decode(const float* llr, uint8_t* bits) const {
  constexpr float kSameScale = 1.3f;
  Decoder decoder(*this);
  const float rate = float(k_) / n_;
  const bool plausible = information(llr, n_, 1) > rate;
  if (!plausible || !decoder.run(llr, 1, kPatience)) {
    const float scale = threshold_scale(llr, n_, rate);
    if (!plausible || std::max(scale, 1 / scale) > kSameScale)
      decoder.run(llr, scale, kRescaledPatience);
  }
  decoder.decide(bits);
}

}  // namespace xrpose
