id: xrpose_sigmf_source
label: SigMF Source
category: '[xrpose]/Radio'
flags: [python, throttle]

parameters:
- id: name
  label: Recording
  dtype: file_open
  default: ''
- id: channels
  label: Channels
  dtype: int
  default: '1'
- id: realtime
  label: Real time
  dtype: bool
  default: 'False'
  options: ['False', 'True']
  option_labels: ['No', 'Yes']
- id: numerology
  label: Numerology
  dtype: raw
  default: xrpose.Numerology()
  hide: part

outputs:
- label: samples
  domain: stream
  dtype: complex
  multiplicity: ${ channels }

templates:
  imports: from gnuradio import xrpose
  make: xrpose.sigmf_source(name=${name}, channels=${channels}, realtime=${realtime}, numerology=${numerology})

documentation: |
  Plays a SigMF recording of any complex type, at 3.84 to 61.44 MS/s, and resamples it if need be.
  One with another number of channels is refused.

  Output samples: one stream for each antenna. Complex samples at 3.84 MS/s, with full scale at 1.

  Writes no tags.

file_format: 1
