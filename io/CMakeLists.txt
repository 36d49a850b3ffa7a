# Three libraries, each of which includes the one before. Only the second needs HDF5, and only the third MPI.

oncoscale_library(files
  base64.cpp file.cpp gzip.cpp json.cpp utf8.cpp zstd.cpp gpu/device_reader.cpp
  images/baseline_decoder.cpp images/baseline_header.cpp images/depth.cpp images/image.cpp images/jpeg.cpp images/jpeg2000.cpp
  images/jpeg2000/code_block.cpp images/jpeg2000/codestream.cpp images/jpeg2000/synthesis.cpp images/jpeg_splice.cpp
  images/png.cpp images/resample.cpp images/samples.cpp
  masks/marks.cpp masks/mask.cpp masks/mask_rows.cpp masks/tiff_mask.cpp
  outputs/exclusive.cpp outputs/output_set.cpp outputs/sealed.cpp
  reporting/matrix_plot.cpp reporting/metrics_file.cpp reporting/plot.cpp reporting/report.cpp
  slides/file_kinds.cpp slides/geotiff.cpp slides/memory_slide.cpp slides/missing_tiles.cpp slides/ome_xml.cpp
  slides/openslide_slide.cpp slides/plane_tiff.cpp slides/raster_slide.cpp slides/region.cpp slides/scale.cpp slides/slide.cpp
  slides/tiff_handle.cpp slides/tiff_image.cpp slides/tiff_level.cpp slides/tiff_metadata.cpp slides/tiff_samples.cpp
  slides/tiff_slide.cpp slides/tiff_writer.cpp slides/tile_cache.cpp
  tables/line_reader.cpp tables/table.cpp tables/text_stream.cpp
  PUBLIC oncoscale::core oncoscale::device nlohmann_json::nlohmann_json
  PRIVATE Boost::headers JPEG::JPEG OpenCV PkgConfig::Isal PkgConfig::OpenJPEG OpenSlide PkgConfig::Zstd
          PkgConfig::Highway PNG::PNG pugixml::pugixml TIFF::TIFF ZLIB::ZLIB)
oncoscale_kernels(oncoscale_files gpu/kernels.cu)
oncoscale_alone(images/baseline_decoder.cpp images/jpeg2000/code_block.cpp images/jpeg2000/synthesis.cpp)
oncoscale_embed(oncoscale_files report_css reporting/report.css)

oncoscale_library(store
  libraries.cpp
  hdf5/reader.cpp hdf5/writer.cpp
  inputs/find_inputs.cpp inputs/inputs.cpp inputs/listing.cpp inputs/names.cpp inputs/remote_inputs.cpp
  inputs/scenes.cpp inputs/sources.cpp
  remote/aws_profile.cpp remote/digest.cpp remote/http.cpp remote/remote.cpp remote/s3.cpp remote/url.cpp
  remote/web.cpp remote/webhdfs.cpp
  store/catalogue.cpp store/codec.cpp store/columns.cpp store/destination.cpp store/index.cpp store/layout.cpp
  store/part.cpp store/store_slide.cpp store/tile_store.cpp store/verify.cpp
  PUBLIC oncoscale::files
  PRIVATE Boost::headers CURL::libcurl HDF5::HDF5 OpenCV OpenSSL::Crypto OpenSlide PkgConfig::OpenJPEG PkgConfig::Zstd
          pugixml::pugixml TIFF::TIFF
          $<$<BOOL:${HDF5_IS_PARALLEL}>:MPI::MPI_CXX>) # which its header then includes; nothing here calls it

if(ONCOSCALE_WHEEL)
  return()
endif()

oncoscale_library(io
  parallel/part_writer.cpp parallel/write_part.cpp parallel/write_watch.cpp
  PUBLIC oncoscale::mpi oncoscale::store
  PRIVATE HDF5::HDF5)
