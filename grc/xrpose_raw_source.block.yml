id: xrpose_raw_source
label: Raw IQ Source
category: '[xrpose]/Radio'
flags: [python, throttle]

parameters:
- id: path
  label: File
  dtype: file_open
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
- id: lo_offset
  label: Oscillator offset (Hz)
  dtype: real
  default: '0'
  hide: part

outputs:
- label: samples
  domain: stream
  dtype: complex

templates:
  imports: from gnuradio import xrpose
  make: xrpose.raw_source(path=${path}, rate=${rate}, datatype=${datatype}, realtime=${realtime}, numerology=${numerology}, lo_offset=${lo_offset})

documentation: |
  Plays a file of bare IQ samples: ci8 from hackrf_transfer, ci16_le from rx_samples_to_file, or
  cf32_le from a File Sink. Its rate must be given, from 3.84 to 61.44 MS/s, and is resampled.

  The oscillator offset is how far above the carrier the radio is tuned.

  Output samples: complex samples at 3.84 MS/s, with full scale at 1.

  Writes no tags.

file_format: 1
