id: xrpose_raw_sink
label: Raw IQ Sink
category: '[xrpose]/Radio'
flags: [python]

parameters:
- id: path
  label: File
  dtype: file_save
  default: ''
- id: rate
  label: File's rate (S/s)
  dtype: raw
  default: None
- id: datatype
  label: Data type
  dtype: string
  default: cf32_le
  options: [cf32_le, ci16_le, ci8, cu8, cf64_le]
- id: numerology
  label: Numerology
  dtype: raw
  default: xrpose.Numerology()
  hide: part
- id: lo_offset
  label: Oscillator offset (Hz)
  dtype: real
  default: '0'
  hide: part

inputs:
- label: samples
  domain: stream
  dtype: complex

templates:
  imports: from gnuradio import xrpose
  make: xrpose.raw_sink(path=${path}, rate=${rate}, datatype=${datatype}, numerology=${numerology}, lo_offset=${lo_offset})

documentation: |
  Writes bare IQ samples: ci8 for hackrf_transfer, ci16_le for tx_samples_from_file, or cf32_le for a
  File Source. A rate from 3.84 to 61.44 MS/s resamples them; None keeps theirs.

  The file appears when the flowgraph ends. An earlier one that xrpose wrote moves to a sub-folder,
  earlier-N, and any other file of that name is refused.

  The oscillator offset is how far above the carrier the radio is tuned.

  Input samples: complex samples at 3.84 MS/s, with full scale at 1.

  Tags are ignored.

file_format: 1
