id: xrpose_sweep_difference
label: Frame Difference
category: '[xrpose]/Sensing'
flags: [python]

parameters: []

inputs:
- label: window
  domain: stream
  dtype: float
  vlen: 56000

outputs:
- label: difference
  domain: stream
  dtype: float
  vlen: 53200

templates:
  imports: from gnuradio import xrpose
  make: xrpose.sweep_difference()

documentation: |
  Subtracts each sweep of a window from the next, which leaves only what moves.

  Input window: float[20 x 2800], 20 sweeps in a row.

  Output difference: float[19 x 2800], the changes in dB.

  Tags pass through.

file_format: 1
