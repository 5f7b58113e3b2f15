id: xrpose_imu_quantizer
label: IMU Quantizer
category: '[xrpose]/Transmit'
flags: [python]

parameters:
- id: grid
  label: Resource grid
  dtype: raw
  default: grid
  hide: part
- id: bits
  label: Bits per value
  dtype: int
  default: '8'

inputs:
- label: imu
  domain: stream
  dtype: float
  vlen: 204

outputs:
- label: bits
  domain: stream
  dtype: byte
  vlen: ${ grid.num_bits }

asserts:
- ${ 4 <= bits <= 10 }

templates:
  imports: from gnuradio import xrpose
  make: xrpose.imu_quantizer(grid=${grid}, bits=${bits})

documentation: |
  Rounds each of a frame's 204 values to 4 to 10 bits, and fills one slot with them. Full scale is
  1 for orientations and 64 m/s^2 for accelerations. The rest of the slot says which sensors are
  absent, and all of it is whitened.

  Input imu: float[204], one frame: 17 row-major orientation matrices (the identity in the
  T-pose), then 17 accelerations in m/s^2 (Y up, no gravity). NaN marks an absent sensor.

  Output bits: byte[grid.num_bits], one slot's bits, each 0 or 1.

  Tags pass through.

file_format: 1
