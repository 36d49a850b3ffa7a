add_executable(gpu_benchmark gpu.cpp)
target_link_libraries(gpu_benchmark PRIVATE oncoscale::nn)
if(ONCOSCALE_DEVICE_ONLY)
  target_link_options(gpu_benchmark PRIVATE -static-libstdc++ -static-libgcc -s)
  return()
endif()

find_package(benchmark REQUIRED)

add_executable(benchmarks images.cpp kernels.cpp networks.cpp reading.cpp results.cpp)
target_link_libraries(benchmarks PRIVATE oncoscale::cbir oncoscale::detection oncoscale::edge oneDNN benchmark::benchmark_main)

add_executable(read_store read_store.cpp)
target_link_libraries(read_store PRIVATE oncoscale::io)
