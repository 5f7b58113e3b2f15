id: xrpose_emg_filter
label: sEMG Filter
category: '[xrpose]/Sensing'
flags: [python]

parameters:
- id: rate
  label: Rate (Hz)
  dtype: real
  default: '500'
- id: channels
  label: Channels
  dtype: int
  default: '8'

inputs:
- label: emg
  domain: stream
  dtype: float
  vlen: ${ channels }

outputs:
- label: emg
  domain: stream
  dtype: float
  vlen: ${ channels }

templates:
  imports: from gnuradio import xrpose
  make: xrpose.emg_filter(rate=${rate}, channels=${channels})

documentation: |
  A causal band-pass from 20 to 450 Hz, with notches for 50 and 60 Hz mains. Use it to look at the
  signal; the Grasp Classifier has its own.

  Input emg: float[channels], one sample of every channel, in any unit.

  Output emg: float[channels], one sample of every channel, in any unit.

  Tags pass through.

file_format: 1
