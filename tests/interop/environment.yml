# What `make interop` runs with. Datumaro needs an older NumPy than tests/environment.yml has.
channels:
  - conda-forge
dependencies:
  - python=3.12
  - pip
  - pip:
      - datumaro==1.13.12
      - jsonschema==4.26.*
      - pytest==9.1.*
      - requests==2.34.*
      - playwright==1.66.1 # tests/conftest.py imports it
