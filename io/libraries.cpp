#include "io/libraries.hpp"

#include <curl/curl.h>
#include <fmt/format.h>
#include <hdf5.h>
#include <opencv2/core/utility.hpp>
#include <openjpeg.h>
#include <openslide.h>
#include <tiffio.h>
#include <zstd.h>

#include "core/text.hpp"

namespace oncoscale::io {

std::vector<std::string> library_versions() {
  unsigned major = 0;
  unsigned minor = 0;
  unsigned release = 0;
  H5get_libversion(&major, &minor, &release);
  return {fmt::format("HDF5 {}.{}.{}", major, minor, release),
          fmt::format("OpenSlide {}", openslide_get_version()),
          fmt::format("libtiff {}", split(split(TIFFGetVersion(), '\n').front(), ' ').back()),
          fmt::format("OpenJPEG {}", opj_version()),
          fmt::format("OpenCV {}", cv::getVersionString()),
          fmt::format("zstd {}", ZSTD_versionString()),
          fmt::format("curl {}", curl_version_info(CURLVERSION_NOW)->version)};
}

}  // namespace oncoscale::io
