#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace oncoscale {

std::string host_name();
std::int64_t host_memory_bytes();

/// By core, 1 if the process may run there. Process 0 is this one.
std::vector<int> allowed_cores(int process);
/// How many this process may run on.
int usable_cores();

}  // namespace oncoscale
