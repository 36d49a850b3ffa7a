oncoscale_library(io
  file.cpp gzip.cpp hdf5.cpp image.cpp inputs.cpp jpeg.cpp json.cpp names.cpp openslide_slide.cpp output_set.cpp
  raster_slide.cpp region.cpp report.cpp resample.cpp scale.cpp sealed.cpp slide.cpp table.cpp tiff_handle.cpp
  tiff_metadata.cpp tiff_slide.cpp tiff_writer.cpp tile_cache.cpp
  PUBLIC oncoscale::core nlohmann_json::nlohmann_json
  PRIVATE Boost::headers HDF5::HDF5 JPEG::JPEG MPI::MPI_CXX OpenCV PkgConfig::Deflate PkgConfig::OpenSlide
          pugixml::pugixml TIFF::TIFF)
oncoscale_embed(oncoscale_io report_css report.css)
