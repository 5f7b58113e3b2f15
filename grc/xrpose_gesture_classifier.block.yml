id: xrpose_gesture_classifier
label: Gesture Classifier
category: '[xrpose]/Sensing'
flags: [python]

parameters:
- id: model
  label: Model
  dtype: file_open
  default: compact
- id: threads
  label: Threads
  dtype: int
  default: '1'
  hide: part
- id: provider
  label: ONNX Runtime provider
  dtype: string
  default: CPU
  hide: part
- id: sweeps
  label: Input
  dtype: enum
  default: '20'
  options: ['20', '19']
  option_labels: [Raw windows, Frame differences]

inputs:
- label: window
  domain: stream
  dtype: float
  vlen: ${ 2800 * int(sweeps) }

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
  make: xrpose.gesture_classifier(model=${model}, threads=${threads}, provider=${provider})

documentation: |
  Reads one of eight body gestures from each window, with an ONNX model.

  Model: compact, which knows only the simulated room, or an ONNX file from xrpose-train gesture.
  Input must be what the model was trained on; compact reads raw windows.

  Input window: float[20 x 2800], or float[19 x 2800] from the Frame Difference.

  Output gesture: float[8], the probabilities of empty, left lean, right lean, push-pull, left
  hand open, right hand open, arms up and arms open.

  Output index (optional): float, the likeliest gesture's place in that list, from 0.

  Output confidence (optional): float, its probability.

  Missing readings are filled in. All three outputs are NaN for a window that cannot be read.
  Sweeps that are clearly in another unit than the model's stop the flowgraph.

  Tags pass through.

file_format: 1
