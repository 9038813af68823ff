# The oldest Python of the stable-ABI wheel, for its headers and its test. It goes in .env/stable-abi.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
