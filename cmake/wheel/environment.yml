# For `scripts/wheel --portable`: a compiler for glibc 2.28, and libraries that need no later one.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - sysroot_linux-64 2.28
  - gcc 13.*
  - gxx 13.*
  - binutils
  - cmake >=3.26
  - ninja
  - pkg-config
  - cairo
  - cli11
  - cuda-nvtx-dev >=13
  - fmt
  - fontconfig
  - freetype
  - isa-l
  - libarchive
  - libsodium
  - libwebsockets
  - openblas * pthreads_*
  - simdjson
  - sqlite >=3.40
  - zstd
  # Named by the build descriptions of Cairo and Fontconfig, or needed by libarchive.a
  - bzip2
  - expat
  - xorg-xorgproto
  - xz
  - zlib
