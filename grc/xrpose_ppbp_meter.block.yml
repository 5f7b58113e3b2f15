id: xrpose_ppbp_meter
label: Beam Sweep Meter
category: '[xrpose]/Sensing'
flags: [python]

parameters:
- id: dwell
  label: Dwell (samples)
  dtype: int
  default: '1748'
- id: settle
  label: Settle (samples)
  dtype: int
  default: '0'
- id: gap
  label: Gap (samples)
  dtype: int
  default: '0'
- id: fastest
  label: Steps fastest
  dtype: string
  default: rx
  options: [rx, tx]
- id: offset
  label: First sweep at (sample)
  dtype: int
  default: '0'
  hide: part

inputs:
- label: samples
  domain: stream
  dtype: complex

outputs:
- label: sweep
  domain: stream
  dtype: float
  vlen: 2800

asserts:
- ${ 0 <= settle < dwell <= 16384 }

templates:
  imports: from gnuradio import xrpose
  make: xrpose.ppbp_meter(dwell=${dwell}, settle=${settle}, gap=${gap}, fastest=${fastest}, offset=${offset})

documentation: |
  Measures the power per beam pair in a front end's samples, in dB against full scale, by
  following its sweep schedule.

  Dwell: on each of the 2800 pairs, up to 16384. Settle: left out at the start of each. Gap:
  between sweeps. Steps fastest: the side that goes through its beams while the other holds one.

  Input samples: complex samples at any rate.

  Output sweep: float[2800], one sweep: the power in dB for each of 50 transmit beams, and within
  it each of 56 receive beams.

  A sweep tag, of any value, marks a sweep's first sample. After a USRP drops samples it waits for
  the next such tag; a stream with none then stops with an error.

file_format: 1
