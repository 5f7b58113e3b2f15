id: xrpose_packet_encoder
label: Packet Encoder
category: '[xrpose]/Radio'
flags: [python]

parameters: []

inputs:
- label: imu
  domain: stream
  dtype: float
  vlen: 204

outputs:
- label: packet
  domain: stream
  dtype: byte
  vlen: 896

templates:
  imports: from gnuradio import xrpose
  make: xrpose.packet_encoder()

documentation: |
  Codes an IMU frame as one packet that decodes on its own: rotations as quaternions,
  accelerations at the finest step that fits, a header and a CRC.

  Input imu: float[204], one frame: 17 row-major orientation matrices (the identity in the
  T-pose), then 17 accelerations in m/s^2 (Y up, no gravity). NaN marks an absent sensor.

  Output packet: byte[896], one packet's bits: 48 of header, 816 of payload and a CRC of 32.

  Reads user and frame into the header. Tags pass through.

file_format: 1
