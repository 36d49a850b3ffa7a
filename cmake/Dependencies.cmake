# What the build needs besides Linked.cmake. scripts/packages.txt and environment.yml list packages for both.

find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)
find_file(ONNX_PROTO onnx/onnx.proto REQUIRED)

if(ONCOSCALE_DEVICE_ONLY)
  return()
endif()

pkg_check_modules(Sodium REQUIRED IMPORTED_TARGET libsodium)
find_package(SQLite3 3.35 REQUIRED)
find_package(ICU REQUIRED COMPONENTS uc)
find_package(Boost 1.74 CONFIG REQUIRED COMPONENTS program_options)
