oncoscale_library(detection
  centroids.cpp detection.cpp detector.cpp evaluation.cpp matching.cpp outputs.cpp peaks.cpp pictures.cpp
  synthetic.cpp
  PUBLIC oncoscale::tiling
  PRIVATE OpenCV)
oncoscale_embed(oncoscale_detection nuclei_model ../models/nuclei-compact.onnx)
oncoscale_embed(oncoscale_detection lenet_model ../models/lenet-20.onnx)
