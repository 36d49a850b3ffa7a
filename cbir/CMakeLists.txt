oncoscale_library(cbir
  colours.cpp copies.cpp gallery.cpp matcher.cpp outputs.cpp queries.cpp scan.cpp search.cpp segments.cpp
  PUBLIC oncoscale::tiling
  PRIVATE OpenCV PkgConfig::Highway)
oncoscale_alone(colours.cpp scan.cpp)
