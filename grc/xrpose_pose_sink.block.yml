id: xrpose_pose_sink
label: Pose Sink
category: '[xrpose]/Motion'
flags: [python]

parameters:
- id: folder
  label: Folder
  dtype: string
  default: out

inputs:
- label: pose
  domain: stream
  dtype: float
  vlen: 75

templates:
  imports: from gnuradio import xrpose
  make: xrpose.pose_sink(folder=${folder})

documentation: |
  Writes poses.npz (AMASS's convention, Z up) and motion.bvh into a folder when the flowgraph ends
  or is stopped. The results of an earlier run move to a sub-folder, earlier-N.

  Input pose: float[75], one pose: SMPL's 24 axis-angle rotations in radians, then the root's
  translation in metres. Y is up.

  Reads user (with several users, each gets a sub-folder, user-N) and counts lost.

file_format: 1
