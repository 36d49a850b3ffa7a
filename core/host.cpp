#include "core/host.hpp"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <array>

namespace oncoscale {

std::string host_name() {
  std::array<char, 256> name{};
  gethostname(name.data(), name.size() - 1);
  return name.data();
}

std::int64_t host_memory_bytes() {
  return sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
}

std::vector<int> allowed_cores(int process) {
  constexpr int kMaxCores = 8 * CPU_SETSIZE;
  std::array<cpu_set_t, kMaxCores / CPU_SETSIZE> mask{};
  std::vector<int> allowed(kMaxCores);
  if (sched_getaffinity(process, sizeof mask, mask.data()) != 0) return allowed;
  for (int core = 0; core < kMaxCores; ++core)
    allowed[core] = CPU_ISSET_S(core, sizeof mask, mask.data()) ? 1 : 0;
  return allowed;
}

int usable_cores() {
  return std::max(1, static_cast<int>(std::ranges::count(allowed_cores(0), 1)));
}

}  // namespace oncoscale
