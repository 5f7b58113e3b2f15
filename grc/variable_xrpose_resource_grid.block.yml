id: variable_xrpose_resource_grid
label: Resource Grid
category: '[xrpose]'
flags: [show_id, python]

parameters:
- id: pilots
  label: Pilots
  dtype: string
  default: 2P
  options: [2P, 1P]
- id: qam
  label: QAM order
  dtype: int
  default: '4'
  options: ['4', '16', '64']
- id: numerology
  label: Numerology
  dtype: raw
  default: xrpose.Numerology()
  hide: part

value: ${ xrpose.ResourceGrid(pilots, qam, numerology=numerology) }

templates:
  imports: from gnuradio import xrpose
  var_make: self.${id} = ${id} = xrpose.ResourceGrid(pilots=${pilots}, qam=${qam}, numerology=${numerology})

documentation: |
  The slot that the link's blocks share: 14 symbols by 128 subcarriers at 30 kHz, 116 of them
  used. Give this variable's ID to each block; they expect the ID grid unless told otherwise.

  Pilots: 2P fills symbols 2 and 11, 1P symbol 2 alone. With 4-QAM a slot carries 2784 or 3016
  bits (grid.num_bits).

file_format: 1
