id: xrpose_soapy_receiver
label: Soapy Receiver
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
- id: channels
  label: Channels
  dtype: int
  default: '1'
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
  label: Exact times
  dtype: bool
  default: 'False'
  options: ['False', 'True']
  option_labels: ['No', 'Yes']
  hide: part

outputs:
- label: samples
  domain: stream
  dtype: complex
  multiplicity: ${ channels }

asserts:
- ${ 1 <= channels <= 2 }

templates:
  imports: from gnuradio import xrpose
  make: xrpose.soapy_receiver(args=${args}, freq=${freq}, gain=${gain}, antenna=${antenna}, channels=${channels}, numerology=${numerology}, rate=${rate}, lo_offset=${lo_offset}, timed=${timed})

documentation: |
  gr-soapy's Source, set up for this waveform, with one or two channels. A gain of None is half
  the device's range.

  The arguments name a driver, such as driver=plutosdr, hackrf, lime or bladerf. The device may run at
  3.84 to 61.44 MS/s, and is resampled. A rate of None is 4.8 MS/s, or 8 MS/s on a HackRF.

  An oscillator offset of 1.92 MHz or more tunes that far above the frequency and shifts the signal
  back, which keeps the spike out of its band. It needs a rate higher by twice as much.

  Output samples: one stream for each antenna. Complex samples at 3.84 MS/s, with full scale at 1.

  Writes rx_rate and rx_freq at the start and after each overflow that the driver reports, and rx_time
  if the device has a clock. Without one, an overflow gets an rx_time of nil.

  With exact times, which a cell needs, the device's clock shows every drop, also one that its
  driver does not report. The device must be full duplex and have a clock.

file_format: 1
