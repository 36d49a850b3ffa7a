#pragma once

#include <optional>

#include "io/file.hpp"
#include "io/json.hpp"

namespace oncoscale::job {

/// The run.json of an output folder, if it has one. A damaged one throws a Json::exception.
std::optional<io::Json> read_run_record(const io::fs::path& folder);

}  // namespace oncoscale::job
