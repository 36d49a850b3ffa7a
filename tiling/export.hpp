#pragma once

#include "io/store/tile_store.hpp"

namespace oncoscale::tiling {

enum class ExportKind { png, clam, trident };

struct ExportRequest {
  ExportKind kind = ExportKind::png;
  io::fs::path folder;
  io::Selection selection;
  io::Shard shard;
  int threads = 1;
};

struct Exported {
  int files = 0, failed = 0;
  bool stopped = false;
};

/// Writes one shard of a store's tiles in another tool's form. A file that cannot be made is logged, and
/// costs only itself. Main thread only.
Exported export_store(const io::TileStore& store, const ExportRequest& request);

}  // namespace oncoscale::tiling
