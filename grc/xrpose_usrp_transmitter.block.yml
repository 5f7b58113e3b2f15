id: xrpose_usrp_transmitter
label: USRP Transmitter
category: '[xrpose]/Radio'
flags: [python, throttle]

parameters:
- id: args
  label: Device arguments
  dtype: string
  default: ''
- id: freq
  label: Frequency (Hz)
  dtype: raw
  default: None
- id: gain
  label: Gain (dB)
  dtype: raw
  default: None
- id: antenna
  label: Antenna port
  dtype: string
  default: ''
  hide: part
- id: numerology
  label: Numerology
  dtype: raw
  default: xrpose.Numerology()
  hide: part

inputs:
- label: samples
  domain: stream
  dtype: complex

templates:
  imports: from gnuradio import xrpose
  make: xrpose.usrp_transmitter(args=${args}, freq=${freq}, gain=${gain}, antenna=${antenna}, numerology=${numerology})

documentation: |
  gr-uhd's USRP Sink, set up for this waveform. Frequency and gain have no default, since they
  radiate.

  It refuses a device that does not really run at 3.84 MS/s. That needs master_clock_rate=30.72e6
  in the arguments on a B2xx, 184.32e6 on an X310 and 122.88e6 on an N310.

  Input samples: complex samples at 3.84 MS/s, with full scale at 1.

  Tags are ignored.

file_format: 1
