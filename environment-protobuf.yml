# protobuf-c, for the ONNX exporter. `make` creates it in .env/protobuf: its generator needs an older
# Abseil than the build environment has. The runtime library depends only on the C library.
channels:
  - conda-forge
dependencies:
  - protobuf-c=1.5.2
