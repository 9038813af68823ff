# The compiler and every library. `make` creates this environment in .env.
name: runsdk
channels:
  - conda-forge
  - nodefaults
dependencies:
  # Toolchain
  - gxx_linux-64=14.4.0
  - sysroot_linux-64=2.28
  - cmake=4.4.3
  - ninja=1.13.2
  - ccache=4.14
  - esbuild=0.28.0
  # V8 (libnode) and ICU; also the Node that runs npm
  - nodejs=26.10.0
  # Libraries
  - libboost-devel=1.91.0
  - nlohmann_json=3.12.0
  - libseccomp=2.6.0
  - libuv=1.52.1
  - openssl=3.6.4
  - libsqlite=3.53.4=h0c1763c_0 # the build without ICU
  - cli11=2.7.2
  # Tests and benchmarks
  - gtest=1.17.0
  - benchmark=1.9.5
  - rapidcheck=2023.4.13
  # Linters
  - clang-tools=22.1.0
  - clang-22=22.1.0 # holds the headers that clang-tidy needs
  - shellcheck=0.11.0
