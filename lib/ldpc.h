// One code block of 5G NR's LDPC codes with rate matching: 3GPP TS 38.212, 5.3.2 and 5.4.2.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

namespace xrpose {

// The parity-check matrix consists of blocks of `lifting` by `lifting` bits, each zero or a shifted
// identity. Its first four rows of blocks, the core, involve the systematic columns and four of
// parity. Each further row, an extension, adds a parity column that no other row involves.
class LdpcCode {
 public:
  // Each entry of the base graph is a row, a column and a shift, in the order of the standard.
  LdpcCode(int k, int n, int bits_per_symbol, int lifting, int systematic_columns,
           const std::vector<std::array<int, 3>>& entries);

  int k() const { return k_; }
  int n() const { return n_; }

  // k bits to n. A bit is a byte of 0 or 1.
  void encode(const uint8_t* bits, uint8_t* code_word) const;
  // n LLRs to k bits. Positive means 1, and NaN unknown.
  void decode(const float* llr, uint8_t* bits) const;

 private:
  class Decoder;
  struct Edge {
    int column, shift;
  };

  // Calls `visit(place among the n bits, place in the mother code word, count)` for each run of
  // bits that is read from the circular buffer.
  template <class Visit>
  void for_each_run(Visit visit) const;

  int k_, n_, bits_per_symbol_, lifting_, systematic_columns_, core_columns_;
  // Loops over a block run on to a whole number of vectors, `width_`. A core column is stored with
  // its cyclic continuation in `stride_` places, so that a shift is an offset.
  int width_, stride_;
  // The rows whose parity is sent, without the extensions' own columns and those of filler alone.
  std::vector<std::vector<Edge>> rows_;
  std::vector<int> schedule_;
  int first_parity_shift_ = 0, edge_count_ = 0, largest_degree_ = 0;
};

}  // namespace xrpose
