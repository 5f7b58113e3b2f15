// A packet's header and payload. docs/air-interface.md has the layout.
#pragma once

#include <cstdint>

namespace xrpose {

constexpr int kBodyBits = 48 + 816, kFrameValues = 204;

// Writes kBodyBits bytes of 0 or 1. Returns how many accelerations it had to clip.
int encode_packet(const float* frame, int version, int64_t user, int64_t number, uint8_t* bits);
void decode_packet(const uint8_t* bits, float* frame);

}  // namespace xrpose
