id: xrpose_sigmf_sink
label: SigMF Sink
category: '[xrpose]/Radio'
flags: [python]

parameters:
- id: name
  label: Recording
  dtype: file_save
  default: ''
- id: channels
  label: Channels
  dtype: int
  default: '1'
- id: datatype
  label: Data type
  dtype: string
  default: cf32_le
  options: [cf32_le, ci16_le, ci8, cu8, cf64_le]
- id: frequency
  label: Carrier to note (Hz)
  dtype: real
  default: '0'
  hide: part
- id: numerology
  label: Numerology
  dtype: raw
  default: xrpose.Numerology()
  hide: part
- id: rate
  label: Recording's rate (S/s)
  dtype: raw
  default: None
  hide: part

inputs:
- label: samples
  domain: stream
  dtype: complex
  multiplicity: ${ channels }

templates:
  imports: from gnuradio import xrpose
  make: xrpose.sigmf_sink(name=${name}, channels=${channels}, datatype=${datatype}, frequency=${frequency}, numerology=${numerology}, rate=${rate})

documentation: |
  Records samples as NAME.sigmf-data and NAME.sigmf-meta. An earlier recording of that name moves
  to a sub-folder, earlier-N. A rate from 3.84 to 61.44 MS/s resamples them; None keeps theirs.

  Input samples: one stream for each antenna. Complex samples at 3.84 MS/s, with full scale at 1.

  Tags are ignored.

file_format: 1
