// Finds bursts whose preambles lie on one another.
#pragma once

#include "burst_reader.h"

namespace xrpose {

// Overlapping preambles spoil each other's repetition, but their paths still show in the delay
// profile, and each user has pilots of their own. So every period in which a path shows is tried
// as a preamble's last, and the signal field decides. Only offsets near `carriers` are searched.
std::vector<Burst> sift(const BurstReader& reader, const Antennas& x, int count,
                        const std::vector<Carrier>& carriers, const NextSlot& next_slot);

}  // namespace xrpose
