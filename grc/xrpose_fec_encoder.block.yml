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
  make: xrpose.fec_encoder(grid=${grid})

documentation: |
  Codes a packet with the K = 7, rate 1/2 convolutional code, then interleaves, repeats and
  scrambles it to fill one slot.

  Input packet: byte[896], one packet's bits: 48 of header, 816 of payload and a CRC of 32.

  Output bits: byte[grid.num_bits], one slot's bits, each 0 or 1.

  Tags pass through.

file_format: 1
