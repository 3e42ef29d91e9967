# All that builds and tests weft, for a machine where you are not root: see docs/install.md.
name: weft
channels:
  - conda-forge
  - nodefaults
dependencies:
  - binutils
  - c-compiler
  - cxx-compiler
  - cmake >=3.22
  - ninja
  - pkg-config
  # The library and the command
  - cairo
  - cli11
  - cuda-nvtx-dev >=13
  - fmt
  - isa-l
  - libarchive
  - libsodium
  - openblas * pthreads_*
  - openmpi
  - simdjson
  - sqlite >=3.40
  - zstd
  # The viewer
  - fontconfig
  - fonts-conda-forge
  - freetype
  - glfw
  - imgui
  - libegl-devel
  - libgl-devel
  - libwebsockets
  - mesalib
  # Not used by weft, but named by the build descriptions of Cairo, Fontconfig and ImGui
  - expat
  - libvulkan-headers
  - zlib
  # The tests. Those of the window also need the system's Xvfb, and skip without it.
  - doctest
  - libxml2
  - python <3.15  # The nvtx package has no later build.
  - pip
  - xdotool
