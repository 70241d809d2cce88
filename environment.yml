name: nrwatch
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.11
  - gnuradio-core
  - gnuradio-grc
  - gnuradio-qtgui
  - qwt=6.3.0=*_0  # later builds are for Qt 6, and abort under the Qt 5 plots of GNU Radio
  - gnuradio-soapy
  - gnuradio-uhd
  - gnuradio-zeromq
  - pytorch-cpu
  - numpy>=2
  - scipy
  - safetensors
  - pyyaml
  - matplotlib-base
  - jinja2
  - pillow
  - tqdm
  - prometheus_client
  - requests
  # The C++ kernels
  - libhwy
  - fftw
  - pybind11
  - cmake
  - ninja
  - cxx-compiler
  - pkg-config
  # Tests and checks
  - pytest
  - hypothesis
  - ruff
  - mypy
  - pip
  - pip:
      - sigmf
      - soundfile
      - h5py
      - distributed
      - py3gpp
      - clang-format
      - types-PyYAML
      - types-requests
