// Gaussian noise from uniform random words, by Box and Muller's transform.
#pragma once

#include "samples.h"

namespace xrpose {

// Circular, of unit power. The top 24 bits of each word count, as in NumPy's float32 draws.
void to_gaussian(const uint32_t* radii, const uint32_t* angles, int64_t count, Sample* out);

}  // namespace xrpose
