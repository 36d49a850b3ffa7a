#pragma once

#include "core/recently_opened.hpp"
#include "core/threads.hpp"
#include "viewer/drawn_regions.hpp"
#include "viewer/heat_map.hpp"
#include "viewer/nuclei.hpp"
#include "viewer/pixels.hpp"
#include "web/exchange.hpp"
#include "web/parameters.hpp"

namespace oncoscale::viewer {

/// Answers the page's requests, on any number of threads. A request names a slide only by its number.
class Routes {
 public:
  Routes(std::vector<Entry> cohort, const io::fs::path& regions);

  [[nodiscard]] const io::fs::path& regions_folder() const { return drawn_.folder(); }
  /// `path` is what follows api/.
  void answer(std::string_view path, web::HttpExchange& exchange);

 private:
  struct Reply {
    Bytes body;
    web::Headers headers;
  };

  Reply read(const std::string& what, int64_t slide, const web::Parameters& query);
  io::Json act(const std::string& what, int64_t slide, const io::Json& request);
  [[nodiscard]] io::Json describe_cohort() const;
  io::Json describe(int64_t slide);
  io::Json regions_of(int64_t slide);
  /// From whose corner QuPath counts.
  Rect bounds_of(int64_t slide);

  std::shared_ptr<const SlidePixels> pixels(int64_t slide);
  std::shared_ptr<const Nuclei> nuclei(int64_t slide);
  std::shared_ptr<const HeatMap> heat_map(int64_t slide);

  std::vector<Entry> cohort_;
  DrawnRegions drawn_;
  CpuGate gate_;
  std::mutex hdf5_;
  io::TileCache cache_;
  RecentlyOpened<SlidePixels> pixels_{6};
  RecentlyOpened<Nuclei> nuclei_{2};
  RecentlyOpened<HeatMap> heat_maps_{2};
};

}  // namespace oncoscale::viewer
