# nvcc's settings and CUTLASS, for libcuinfer.so.

# The portable kernels' targets. The PTX of sm_80 serves newer cards.
set(CMAKE_CUDA_ARCHITECTURES "80;90a-real" CACHE STRING "GPU architectures of the portable kernels")
if(NOT CMAKE_CUDA_COMPILER)
  set(CMAKE_CUDA_COMPILER ${CUDAToolkit_NVCC_EXECUTABLE})
endif()
set(CMAKE_CUDA_RUNTIME_LIBRARY None)
enable_language(CUDA)

set(CMAKE_CUDA_STANDARD 20)
if(NOT CMAKE_CUDA20_STANDARD_COMPILE_OPTION)  # CMake learnt this flag in 3.25.2
  set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)
  set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20)
endif()
# Contraction is off as it is on the host, so that the emulator and the GPU round alike.
add_compile_options("$<$<COMPILE_LANGUAGE:CUDA>:--fmad=false;-Xfatbin=-compress-all>")

find_path(CUTLASS_INCLUDE_DIR cute/arch/mma_sm90_gmma.hpp
  HINTS ${CUTLASS_DIR} ENV CUTLASS_DIR ${PROJECT_SOURCE_DIR}/.deps/cutlass
  PATH_SUFFIXES include)
if(NOT CUTLASS_INCLUDE_DIR)
  message(FATAL_ERROR "CUTLASS's headers were not found. Set CUTLASS_DIR, let ./run build fetch them, "
                      "or configure with -DCUINFER_BUILD_CUDA=OFF.")
endif()
