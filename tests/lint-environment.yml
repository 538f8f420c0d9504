# What `make lint` and `make fuzz` run. They create this in .env/lint.
channels:
  - conda-forge
dependencies:
  - clang=22.1
  - clang-tools=22.1
  - ruff=0.16
  - shellcheck=0.11
  - compiler-rt=22.1
  - biome=2.4
  - nodejs=24
  - typescript=5.9
