id: xrpose_radio_transmitter
label: Radio Transmitter
category: '[xrpose]'
flags: [python]

parameters:
- id: grid
  label: Resource grid
  dtype: raw
  default: grid
  hide: part
- id: users
  label: Users
  dtype: int
  default: '1'
- id: silence
  label: Silence between frames
  dtype: bool
  default: 'True'
  options: ['False', 'True']
  option_labels: ['No', 'Yes']

inputs:
- label: imu
  domain: stream
  dtype: float
  vlen: 204

outputs:
- label: samples
  domain: stream
  dtype: complex
- label: bits
  domain: stream
  dtype: byte
  vlen: ${ grid.num_bits }
  optional: true

asserts:
- ${ 1 <= users <= grid.numerology.time_slots }

templates:
  imports: from gnuradio import xrpose
  make: xrpose.radio_transmitter(grid=${grid}, users=${users}, silence=${silence})

documentation: |
  The Packet Encoder, FEC Encoder, QAM/OFDM Mapper and Burst Modulator in one block.

  Users: how many bursts make one frame of 1/60 s. Silence fills the rest of each frame with
  zeros, as a radio needs; a simulation runs faster without.

  Input imu: float[204], one frame: 17 row-major orientation matrices (the identity in the
  T-pose), then 17 accelerations in m/s^2 (Y up, no gravity). NaN marks an absent sensor.

  Output samples: complex samples at 3.84 MS/s, with full scale at 1.

  Output bits (optional): byte[grid.num_bits], one slot's bits, each 0 or 1.

  Reads user, frame and any tx_time, and puts them on each burst's first sample.

file_format: 1
