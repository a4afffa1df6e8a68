# ParaView 6.0, with what scripts/build and scripts/test need. See docs/install.md.
name: dynamicmodes
channels: [conda-forge, nodefaults]
dependencies:
  - paraview=6.0
  - python=3.13
  # Its package states neither need: VTK 9.5 calls numpy.in1d, and the GUI was built on Qt 6.10.
  - numpy<2.4
  - qt6-main>=6.10
  # The core.
  - gcc_linux-64=14
  - gxx_linux-64=14
  - cmake
  - ninja
  - pkg-config
  - openblas=*=pthreads*
  - zlib
  # What the CMake packages of ParaView and VTK look for, and the help.
  - eigen
  - expat
  - libboost-headers
  - libgl-devel
  - liblzma-devel
  - libopengl-devel
  - libxml2-devel
  - libxslt
  - tbb-devel
  - xorg-xorgproto
  # The tests.
  - cmocka
  - pytest
  - scipy
