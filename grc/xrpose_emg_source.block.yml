id: xrpose_emg_source
label: sEMG Source
category: '[xrpose]/Sensing'
flags: [python, throttle]

parameters:
- id: recording
  label: Recording
  dtype: file_open
  default: simulated
- id: rate
  label: Rate (Hz)
  dtype: real
  default: '500'
- id: channels
  label: Channels
  dtype: int
  default: '8'
- id: select
  label: Select channels
  dtype: string
  default: ''
  hide: part
- id: seed
  label: Seed
  dtype: int
  default: '0'
  hide: part
- id: repeat
  label: Repeat
  dtype: bool
  default: 'False'
  options: ['False', 'True']
  option_labels: ['No', 'Yes']
- id: realtime
  label: Real time
  dtype: bool
  default: 'False'
  options: ['False', 'True']
  option_labels: ['No', 'Yes']
- id: seconds
  label: Stop after (s)
  dtype: real
  default: '0'
  hide: part
- id: columns
  label: Column order
  dtype: raw
  default: ()
  hide: part

outputs:
- label: emg
  domain: stream
  dtype: float
  vlen: ${ channels }

templates:
  imports: from gnuradio import xrpose
  make: xrpose.emg_source(recording=${recording}, rate=${rate}, channels=${channels}, select=${select}, seed=${seed}, repeat=${repeat}, realtime=${realtime}, seconds=${seconds}, columns=${columns})

documentation: |
  Plays a recording of the forearm's muscles, or a simulated arm that rests, pinches and makes
  fists for ever.

  Recording: a CSV file with a column for each channel, a Mindrove export, or simulated (8
  channels at 500 Hz). One with another number of channels is refused.

  Select channels: FIRST-LAST, counted from 1, for one armband of two in a file. Column order: the
  columns' names, in lower case and without punctuation, if the file has them in another order
  than the calibration.

  Real time: pace the flowgraph here, with no Throttle. Stop after: 0 for no limit.

  Output emg: float[channels], one sample of every channel, in any unit.

  Writes no tags.

file_format: 1
