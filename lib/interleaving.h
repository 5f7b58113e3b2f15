// A recording's channels lie sample by sample, and a flowgraph has a stream for each.
#pragma once

#include "samples.h"

namespace xrpose {

// `rows` [count, streams] into the start of each stream.
void deinterleave(const Sample* rows, int64_t count, const std::vector<Sample*>& streams);

}  // namespace xrpose
