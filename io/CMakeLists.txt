oncoscale_library(io
  destination.cpp file.cpp file_kinds.cpp geotiff.cpp gzip.cpp hdf5.cpp hdf5_reader.cpp image.cpp inputs.cpp jpeg.cpp
  jpeg2000.cpp jpeg_splice.cpp json.cpp libraries.cpp line_reader.cpp matrix_plot.cpp metrics_file.cpp
  names.cpp openslide_slide.cpp output_set.cpp plane_tiff.cpp plot.cpp raster_slide.cpp
  region.cpp remote_inputs.cpp report.cpp resample.cpp scale.cpp sealed.cpp slide.cpp sources.cpp table.cpp
  text_stream.cpp tiff_handle.cpp
  tiff_metadata.cpp tiff_slide.cpp tiff_writer.cpp tile_cache.cpp zstd.cpp
  remote/aws_profile.cpp remote/digest.cpp remote/http.cpp remote/remote.cpp remote/s3.cpp remote/url.cpp
  remote/web.cpp remote/webhdfs.cpp
  store/catalogue.cpp store/codec.cpp store/columns.cpp store/index.cpp store/layout.cpp store/part.cpp
  store/part_writer.cpp store/store_slide.cpp store/tile_store.cpp store/verify.cpp store/write_watch.cpp
  PUBLIC oncoscale::mpi nlohmann_json::nlohmann_json
  PRIVATE Boost::headers CURL::libcurl HDF5::HDF5 JPEG::JPEG OpenCV OpenSSL::Crypto PkgConfig::Isal
          PkgConfig::OpenJPEG OpenSlide PkgConfig::Zstd pugixml::pugixml TIFF::TIFF ZLIB::ZLIB)
oncoscale_embed(oncoscale_io report_css report.css)
