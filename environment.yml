# What firetower is built with and runs on. `make` creates it in .env/build.
channels:
  - conda-forge
dependencies:
  - gcc_linux-64=16.2
  - gxx_linux-64=16.2
  - sysroot_linux-64=2.28
  - cmake=4.4
  - ninja=1.13
  - pkg-config=0.29
  - libtorch=2.13.0=cpu_generic*
  - libopenblas=0.3.34=openmp* # shares LibTorch's threads instead of starting its own
  - onednn=3.13=omp*
  - libmicrohttpd=1.0.10
  - jansson=2.15
  - libsqlite=3.54
  - libcurl=8.23
  - glib=2.90
  - libjpeg-turbo=3.2
  - libpng=1.6
  - libwebp-base=1.6
  - libtiff=4.7
  - libexif=0.6
  - leptonica=1.87
  - libarchive=3.8
  - libxml2-devel=2.15
  - openssl=3.6
  - yaml=0.2
  - zlib=1.3
  - cmocka=2.0
