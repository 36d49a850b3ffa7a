#pragma once

#include "io/file.hpp"
#include "io/json.hpp"

namespace oncoscale::io {

/// metrics.json: its version, and then a field on each line.
void write_metrics(const fs::path& path, const Json& metrics);

}  // namespace oncoscale::io
