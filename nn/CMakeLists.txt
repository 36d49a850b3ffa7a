# Only ONNX's schema is needed. Compiling it here lets the GPU check link protobuf statically.
cmake_path(GET ONNX_PROTO PARENT_PATH onnx_proto_dir)
set(generated ${CMAKE_CURRENT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${generated})
add_custom_command(
  OUTPUT ${generated}/onnx.pb.cc ${generated}/onnx.pb.h
  COMMAND protobuf::protoc --cpp_out=${generated} -I${onnx_proto_dir} ${ONNX_PROTO}
  DEPENDS ${ONNX_PROTO})
add_library(onnx_schema STATIC ${generated}/onnx.pb.cc)
target_include_directories(onnx_schema SYSTEM PUBLIC ${generated})
target_link_libraries(onnx_schema PUBLIC protobuf::libprotobuf-lite)

oncoscale_library(nn
  backend.cpp dense.cpp fuse.cpp model.cpp network.cpp onnx_constants.cpp onnx_import.cpp onnx_node.cpp
  reference.cpp cuda/engine.cpp
  PUBLIC oncoscale::core
  PRIVATE onnx_schema)

if(ONCOSCALE_DEVICE_ONLY)
  target_sources(oncoscale_nn PRIVATE cpu/absent.cpp)
else()
  target_sources(oncoscale_nn PRIVATE cpu/convert.cpp cpu/convolution.cpp cpu/engine.cpp cpu/row_ops.cpp)
  target_link_libraries(oncoscale_nn PRIVATE oneDNN PkgConfig::Highway ${OpenMP_CXX_LIBRARIES})
endif()

if(ONCOSCALE_HAS_CUDA)
  target_sources(oncoscale_nn PRIVATE cuda/convolution.cpp cuda/gpu.cpp cuda/launch.cu)
  target_link_libraries(oncoscale_nn PRIVATE cuDNN)
  if(ONCOSCALE_WERROR)
    target_compile_options(oncoscale_nn PRIVATE "$<$<COMPILE_LANGUAGE:CUDA>:--Werror=all-warnings>")
  endif()
else()
  target_sources(oncoscale_nn PRIVATE cuda/absent.cpp)
endif()
