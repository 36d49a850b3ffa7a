find_package(benchmark REQUIRED)

add_executable(benchmarks networks.cpp reading.cpp)
target_link_libraries(benchmarks PRIVATE oncoscale::detection oneDNN benchmark::benchmark_main)

add_executable(read_store read_store.cpp)
target_link_libraries(read_store PRIVATE oncoscale::io)
