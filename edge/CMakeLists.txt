oncoscale_library(edge
  canny.cpp edge_map.cpp edges.cpp hysteresis.cpp lines.cpp panels.cpp pyramid.cpp stored_tiles.cpp tracing.cpp
  PUBLIC oncoscale::tiling
  PRIVATE OpenCV PkgConfig::Highway TIFF::TIFF)
oncoscale_alone(canny.cpp)
