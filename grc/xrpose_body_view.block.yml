id: xrpose_body_view
label: QT GUI Body View
category: '[xrpose]/Motion'
flags: [python, need_qt_gui]

parameters:
- id: user
  label: User
  dtype: int
  default: '0'
  hide: part
- id: playout
  label: Playout delay (ms)
  dtype: real
  default: '0'
- id: gui_hint
  label: GUI Hint
  dtype: gui_hint
  default: ''
  hide: part

inputs:
- label: received
  domain: stream
  dtype: float
  vlen: 75
- label: sent
  domain: stream
  dtype: float
  vlen: 75
  optional: true

templates:
  imports: from gnuradio import xrpose
  make: |
    xrpose.body_view(user=${user}, playout=${playout})
    ${ gui_hint() % f'self.{id}.widget' }

documentation: |
  Shows one user's latest pose as a mannequin, beside the sent one if that is connected. A body
  without a signal is pale, under a red label.

  Playout delay: from -100 to 250 ms. 17 waits for a recovered frame, and below 0 it predicts. A
  frame that is missing at its deadline is extrapolated, and counts as not measured.

  Input received: float[75], one pose: SMPL's 24 axis-angle rotations in radians, then the root's
  translation in metres. Y is up.

  Input sent (optional): the same, for the true pose.

  Reads user, stream, time, lost, recovered and blind.

file_format: 1
