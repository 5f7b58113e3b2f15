id: xrpose_fec_encoder
label: FEC Encoder
category: '[xrpose]/Radio'
flags: [python]

parameters:
- id: grid
  label: Resource grid
  dtype: raw
  default: grid
  hide: part
- id: air_format
  label: Air format
  dtype: int
  default: '1'
  options: ['1', '2']

inputs:
- label: packet
  domain: stream
  dtype: byte
  vlen: 896

outputs:
- label: bits
  domain: stream
  dtype: byte
  vlen: ${ grid.num_bits }

templates:
  imports: from gnuradio import xrpose
  make: xrpose.fec_encoder(grid=${grid}, air_format=${air_format})

documentation: |
  Codes, interleaves and scrambles a packet to fill one slot.

  Air format: 1 has the K = 7, rate 1/2 convolutional code. 2 has 5G's LDPC code, and needs a mode's
  grid: the default one, or one such as xrpose.MODES["qam16-4"].grid.

  Input packet: byte[896], one packet's bits: 48 of header, up to 816 of payload and a CRC of
  32, then zeros.

  Output bits: byte[grid.num_bits], one slot's bits, each 0 or 1.

  In format 2 it writes signal, for the Burst Modulator. Tags pass through.

file_format: 1
