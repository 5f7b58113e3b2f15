id: xrpose_pattern_meter
label: Test Pattern Meter
category: '[xrpose]/Meters'
flags: [python]

parameters:
- id: grid
  label: Resource grid
  dtype: raw
  default: grid
  hide: part
- id: verbose
  label: Print at the end
  dtype: bool
  default: 'True'
  options: ['False', 'True']
  option_labels: ['No', 'Yes']

inputs:
- label: llr
  domain: stream
  dtype: float
  vlen: ${ grid.num_bits }

templates:
  imports: from gnuradio import xrpose
  make: xrpose.pattern_meter(grid=${grid}, verbose=${verbose})

documentation: |
  Recognises the test pattern among other slots, and counts its bit errors for each whole dB of
  SNR.

  Input llr: float[grid.num_bits], one slot's log-likelihood ratios. Positive means bit 1.

  Reads snr.

file_format: 1
