id: xrpose_grasp_classifier
label: Grasp Classifier
category: '[xrpose]/Sensing'
flags: [python]

parameters:
- id: model
  label: Model
  dtype: file_open
  default: simulated
- id: rate
  label: Rate (Hz)
  dtype: real
  default: '500'
- id: pinch
  label: Label of the pinch
  dtype: string
  default: pinch
  hide: part
- id: fist
  label: Label of the fist
  dtype: string
  default: fist
  hide: part
- id: channels
  label: Channels
  dtype: int
  default: '8'

inputs:
- label: emg
  domain: stream
  dtype: float
  vlen: ${ channels }

outputs:
- label: grasp
  domain: stream
  dtype: float
  vlen: 3

templates:
  imports: from gnuradio import xrpose
  make: xrpose.grasp_classifier(model=${model}, rate=${rate}, pinch=${pinch}, fist=${fist})

documentation: |
  Filters one arm's sEMG and reads the hand's state from the last 0.3 s, 20 times a second. It
  copes with offsets and dead channels.

  Model: a file from xrpose-train grasp, or simulated for the simulated arm. Rate and channels
  must be the calibration's. Labels other than the pinch's and the fist's count as rest.

  Input emg: float[channels], one sample of every channel, in any unit. Do not filter it first.

  Output grasp: float[3], the probabilities of rest, pinch and fist.

  The output is NaN while no electrode gives a signal.

  Writes time on every item: the seconds into the stream at which its window ends.

file_format: 1
