oncoscale_library(detection
  annotations.cpp centroids.cpp detection.cpp detector.cpp evaluation.cpp instance_mask.cpp matching.cpp nucleus.cpp
  outputs.cpp peaks.cpp pictures.cpp synthetic.cpp
  PUBLIC oncoscale::models oncoscale::tiling
  PRIVATE OpenCV PkgConfig::Highway)
oncoscale_alone(peaks.cpp)
