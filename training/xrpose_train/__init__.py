"""Makes gr-xrpose's channel banks and ONNX models."""
