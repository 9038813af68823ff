# The environment's GCC, which is named for the machine's architecture.
set(triple ${CMAKE_HOST_SYSTEM_PROCESSOR}-conda-linux-gnu)
set(CMAKE_CXX_COMPILER $ENV{CONDA_PREFIX}/bin/${triple}-c++ CACHE FILEPATH "The C++ compiler")
set(CMAKE_ASM_COMPILER $ENV{CONDA_PREFIX}/bin/${triple}-cc CACHE FILEPATH "The assembler")
