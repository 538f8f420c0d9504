# What `make test` runs its Python tests with. It creates this in .env/test.
channels:
  - conda-forge
dependencies:
  - python=3.12
  - pytest=9.1
  - requests=2.34
  - numpy=2.5
  - pillow=12.3
  - pyyaml=6.0
  - jsonschema=4.26
  - openapi-spec-validator=0.7
  - pytorch=2.13.0=cpu_generic*
  - timm=1.0.27
  - safetensors=0.8
  - pycocotools=2.0
  - prometheus_client=0.26
  - ffmpeg=9.0=gpl* # its x264 and x265 encode the test videos
  - mediamtx=1.17
  - openjdk=21
  - nodejs=24
  - typescript=5.9
  - pip
  - pip:
      - standardwebhooks==1.4.2
      - schemathesis==4.32.5
      - tritonclient[http]==2.76.0
      - openapi-python-client==0.29.1
      - openapi-generator-cli==7.26.0
      - playwright==1.66.1
