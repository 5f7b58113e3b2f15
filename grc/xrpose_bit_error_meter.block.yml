id: xrpose_bit_error_meter
label: Bit Error Meter
category: '[xrpose]/Meters'
flags: [python]

parameters:
- id: grid
  label: Resource grid
  dtype: raw
  default: grid
  hide: part
- id: payload_bits
  label: Payload bits
  dtype: int
  default: '0'
- id: window
  label: Window (frames)
  dtype: int
  default: '120'
  hide: part
- id: verbose
  label: Print at the end
  dtype: bool
  default: 'False'
  options: ['False', 'True']
  option_labels: ['No', 'Yes']
  hide: part

inputs:
- label: sent
  domain: stream
  dtype: byte
  vlen: ${ grid.num_bits }
- label: llr
  domain: stream
  dtype: float
  vlen: ${ grid.num_bits }

outputs:
- label: mean
  domain: stream
  dtype: float
  optional: true

templates:
  imports: from gnuradio import xrpose
  make: xrpose.bit_error_meter(grid=${grid}, payload_bits=${payload_bits}, window=${window}, verbose=${verbose})

documentation: |
  Counts the LLRs whose sign disagrees with the sent bit.

  Payload bits: how many at the start of each slot count, such as 204 x the bits per value; 0 for
  all.

  Input sent: byte[grid.num_bits], one slot's bits, each 0 or 1.

  Input llr: float[grid.num_bits], one slot's log-likelihood ratios. Positive means bit 1.

  Output mean (optional): float, for each frame the bit error rate over the last Window frames.

  Pairs its inputs by their user and frame tags, so frames may be lost on the way. Untagged
  streams are paired in order.

file_format: 1
