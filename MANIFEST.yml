title: gr-xrpose
brief: Body motion over an OFDM link with a neural receiver
version: 0.2.0
tags: [ofdm, neural receiver, onnx, imu, motion capture, xr, ray tracing, isac, mmwave, semg]
author: [The gr-xrpose contributors]
copyright_owner: [The gr-xrpose contributors]
license: GPL-3.0-or-later
gr_supported_version: ["3.10"]
description: >-
  Sends 17 body-worn IMUs over a ray-traced OFDM channel or a USRP, decodes them with a neural
  receiver, and rebuilds the SMPL pose. Also reads gestures from 60 GHz beam sweeps, and
  grasps from sEMG.
