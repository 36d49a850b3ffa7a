#pragma once

#include "dmr/findings.hpp"
#include "web/parameters.hpp"

namespace oncoscale::dmr::service {

/// An analysis's regions in SQLite, so that a page of them can be sorted and filtered without holding them
/// all.
constexpr const char* kRegionTable = "regions.db";

void write_region_table(const io::fs::path& path, const Findings& findings);
/// {total, regions}, where the total is of those that pass the filters.
io::Json query_region_table(const io::fs::path& path, const web::Parameters& parameters);

}  // namespace oncoscale::dmr::service
