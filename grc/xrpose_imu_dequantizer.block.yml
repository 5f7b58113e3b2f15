id: xrpose_imu_dequantizer
label: IMU Dequantizer
category: '[xrpose]/Receive'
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
- label: llr
  domain: stream
  dtype: float
  vlen: ${ grid.num_bits }

outputs:
- label: imu
  domain: stream
  dtype: float
  vlen: 204

asserts:
- ${ 4 <= bits <= 10 }

templates:
  imports: from gnuradio import xrpose
  make: xrpose.imu_dequantizer(grid=${grid}, bits=${bits})

documentation: |
  Turns a slot's LLRs back into an IMU frame, by hard decisions. Bits per value must be the
  quantizer's.

  Input llr: float[grid.num_bits], one slot's log-likelihood ratios. Positive means bit 1.

  Output imu: float[204], one frame: 17 row-major orientation matrices (the identity in the
  T-pose), then 17 accelerations in m/s^2 (Y up, no gravity). NaN marks an absent sensor.

  Tags pass through.

file_format: 1
