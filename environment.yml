name: nrwatch
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.11
  - gnuradio-core
  - gnuradio-grc
  - gnuradio-qtgui
  - gnuradio-soapy
  - gnuradio-uhd
  - gnuradio-zeromq
  - pytorch-cpu
  - numpy>=2
  - scipy
  - safetensors
  - pyyaml
  - matplotlib-base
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
      - py3gpp
      - clang-format
      - types-PyYAML
      - types-requests
