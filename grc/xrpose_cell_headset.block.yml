id: xrpose_cell_headset
label: Cell Headset
category: '[xrpose]/Radio'
flags: [python]

parameters:
- id: user
  label: User number
  dtype: raw
  default: None
- id: live
  label: Live suit
  dtype: bool
  default: 'False'
  options: ['False', 'True']
  option_labels: ['No', 'Yes']
- id: lead
  label: Lead (s)
  dtype: real
  default: '0.01'
  hide: part

inputs:
- label: imu
  domain: stream
  dtype: float
  vlen: 204
- label: samples
  domain: stream
  dtype: complex

outputs:
- label: bursts
  domain: stream
  dtype: complex

asserts:
- ${ 0.003 <= lead <= 0.016 }

templates:
  imports: from gnuradio import xrpose
  make: xrpose.cell_headset(user=${user}, live=${live}, lead=${lead})

documentation: |
  A cell's headset. It finds a station's beacon, joins, and sends one person's motion. It leaves
  when the motion ends. With a user number of None, the station picks one.

  Of a live suit it sends the newest frame. Other motion waits until the headset has joined, and is
  then played by the cell's clock, so turn the Motion Source's real time off.

  Connect it to the receiver and the transmitter of one device, with the same device arguments, so
  that they share a clock. Turn on the transmitter's timed bursts, and a Soapy Receiver's exact
  times. The lead is how far ahead of the received samples a burst is made, from 0.003 to 0.016 s.
  It must cover the delay from the radio to this block and back. A late burst is dropped.

  Input imu: float[204], one frame: 17 row-major orientation matrices (the identity in the T-pose),
  then 17 accelerations in m/s^2 (Y up, no gravity). NaN marks an absent sensor. Tags are not read.

  Input samples: complex samples at 3.84 MS/s, with full scale at 1, and with rx_time on the first
  and after each drop. Without that tag the time starts at 0.

  Output bursts: with no silence between them. Each has tx_sob, tx_time and tx_eob.

file_format: 1
