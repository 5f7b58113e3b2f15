id: xrpose_gesture_recognizer
label: Gesture Recognizer
category: '[xrpose]'
flags: [python]

parameters:
- id: model
  label: Model
  dtype: file_open
  default: compact
- id: hop
  label: Hop (sweeps)
  dtype: int
  default: '5'
- id: rate
  label: Sweeps a second
  dtype: real
  default: '154'
  hide: part

inputs:
- label: sweep
  domain: stream
  dtype: float
  vlen: 2800

outputs:
- label: gesture
  domain: stream
  dtype: float
  vlen: 8
- label: index
  domain: stream
  dtype: float
  optional: true
- label: confidence
  domain: stream
  dtype: float
  optional: true

templates:
  imports: from gnuradio import xrpose
  make: xrpose.gesture_recognizer(model=${model}, hop=${hop}, rate=${rate})

documentation: |
  Sweep Windows, the Frame Difference if the model reads that, and the Gesture Classifier in one
  block.

  Model: compact, which knows only the simulated room, or an ONNX file from xrpose-train gesture.

  Input sweep: float[2800], one sweep: the power in dB for each of 50 transmit beams, and within
  it each of 56 receive beams.

  Output gesture: float[8], the probabilities of empty, left lean, right lean, push-pull, left
  hand open, right hand open, arms up and arms open.

  Output index (optional): float, the likeliest gesture's place in that list, from 0.

  Output confidence (optional): float, its probability.

  Missing readings are filled in. All three outputs are NaN for a window that cannot be read.
  Sweeps that are clearly in another unit than the model's stop the flowgraph.

  Writes time on every item: the seconds into the stream at which its window ends.

file_format: 1
