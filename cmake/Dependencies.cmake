# Everything that the build takes from the machine.

# The public headers use CUDA's types, so even a build without device code needs the toolkit.
find_package(CUDAToolkit 12.4 REQUIRED)
find_package(Threads REQUIRED)
find_package(Boost 1.74 REQUIRED COMPONENTS context)
find_package(fmt REQUIRED)

if(CUINFER_BUILD_HARNESS)
  find_package(Eigen3 REQUIRED NO_MODULE)
  find_package(nlohmann_json REQUIRED)
  find_package(CLI11 REQUIRED)
  find_package(benchmark REQUIRED)
endif()

if(CUINFER_BUILD_TESTS)
  find_package(GTest REQUIRED)
endif()
