id: xrpose_pattern_source
label: Test Pattern Source
category: '[xrpose]/Meters'
flags: [python]

parameters:
- id: grid
  label: Resource grid
  dtype: raw
  default: grid
  hide: part

outputs:
- label: bits
  domain: stream
  dtype: byte
  vlen: ${ grid.num_bits }

templates:
  imports: from gnuradio import xrpose
  make: xrpose.pattern_source(grid=${grid})

documentation: |
  Gives the same known bits for every slot, for ever. Connect it to the QAM/OFDM Mapper.

  Output bits: byte[grid.num_bits], one slot's bits, each 0 or 1.

  Writes no tags.

file_format: 1
