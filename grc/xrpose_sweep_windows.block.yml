id: xrpose_sweep_windows
label: Sweep Windows
category: '[xrpose]/Sensing'
flags: [python]

parameters:
- id: hop
  label: Hop (sweeps)
  dtype: int
  default: '5'
- id: rate
  label: Sweeps a second
  dtype: real
  default: '154'
  hide: part

inputs:
- label: sweep
  domain: stream
  dtype: float
  vlen: 2800

outputs:
- label: window
  domain: stream
  dtype: float
  vlen: 56000

asserts:
- ${ hop >= 1 }

templates:
  imports: from gnuradio import xrpose
  make: xrpose.sweep_windows(hop=${hop}, rate=${rate})

documentation: |
  Gathers sweeps into windows of 20, and starts a new one after each hop.

  Input sweep: float[2800], one sweep: the power in dB for each of 50 transmit beams, and within
  it each of 56 receive beams.

  Output window: float[20 x 2800], 20 sweeps in a row.

  Writes time on every item: the seconds into the stream at which its window ends.

file_format: 1
