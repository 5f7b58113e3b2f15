// Many short FFTs at once. SciPy's took a fifth of the receiver's time on 16 antennas.
#pragma once

#include "samples.h"

namespace xrpose {

class Fft {
 public:
  explicit Fft(int size);  // A power of two.

  // Transforms `count` rows in place, without scaling.
  void forward(Sample* rows, int count) const { transform(rows, count, 1); }
  void inverse(Sample* rows, int count) const { transform(rows, count, -1); }
  // Convolves each row circularly with the filter that has this spectrum.
  void filter(Sample* rows, int count, const Sample* spectrum) const {
    forward(rows, count);
    for (Sample* row = rows; row < rows + count * size_; row += size_) {
      for (int i = 0; i < size_; i++) row[i] *= spectrum[i];
    }
    inverse(rows, count);
  }

 private:
  void transform(Sample* rows, int count, float sign) const;

  int size_;
  std::vector<int> reversed_;
  std::vector<Sample> twiddles_;
};

}  // namespace xrpose
