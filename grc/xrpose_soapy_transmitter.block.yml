id: xrpose_soapy_transmitter
label: Soapy Transmitter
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
- id: rate
  label: Device rate (S/s)
  dtype: raw
  default: None
  hide: part
- id: lo_offset
  label: Oscillator offset (Hz)
  dtype: real
  default: '0'
  hide: part
- id: timed
  label: Timed bursts
  dtype: bool
  default: 'False'
  options: ['False', 'True']
  option_labels: ['No', 'Yes']
  hide: part

inputs:
- label: samples
  domain: stream
  dtype: complex

templates:
  imports: from gnuradio import xrpose
  make: xrpose.soapy_transmitter(args=${args}, freq=${freq}, gain=${gain}, antenna=${antenna}, numerology=${numerology}, rate=${rate}, lo_offset=${lo_offset}, timed=${timed})

documentation: |
  gr-soapy's Sink, set up for this waveform. Frequency and gain have no default, since they
  radiate.

  The arguments name a driver, such as driver=plutosdr, hackrf, lime or bladerf. The device may run at
  3.84 to 61.44 MS/s, and is resampled. A rate of None is 4.8 MS/s, or 8 MS/s on a HackRF.

  An oscillator offset of 1.92 MHz or more tunes that far above the frequency and shifts the signal
  back, which keeps the spike out of its band. It needs a rate higher by twice as much.

  Input samples: complex samples at 3.84 MS/s, with full scale at 1.

  Tags are ignored.

  Timed bursts work as in the USRP Transmitter, and a cell needs them. The device must be full
  duplex and have a clock.

file_format: 1
