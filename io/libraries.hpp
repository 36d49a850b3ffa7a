#pragma once

#include <string>
#include <vector>

namespace oncoscale::io {

/// The names and versions of those that read and write files, as they were loaded. Main thread only.
std::vector<std::string> library_versions();

}  // namespace oncoscale::io
