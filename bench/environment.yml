# The peers of `make bench`, which creates this in .env/bench. PyTorch is the faster MKL build.
channels:
  - conda-forge
dependencies:
  - python=3.12
  - pytorch=2.13.0=cpu_mkl*
  - torchvision=0.28
  - ultralytics=8.4
  - fastapi=0.136
  - uvicorn=0.48
  - uvloop=0.22
  - httptools=0.9
  - requests=2
  - timm=1.0.27
  - pip
  - pip:
      - openvino==2026.5.1
      - nncf==3.5.0
      - onnx==1.24.0
      - onnxruntime==1.32.0
      - sahi==0.12.8
