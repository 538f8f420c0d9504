# What `make arm` cross-compiles and runs with. It creates this in .env/arm.
channels:
  - conda-forge
dependencies:
  - gcc_linux-aarch64=15.2
  - gxx_linux-aarch64=15.2
  - sysroot_linux-aarch64=2.28
  - qemu-execve-aarch64=10.2
