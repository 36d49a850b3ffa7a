#include "tests/support/files.hpp"

#include "io/file.hpp"

namespace oncoscale::test {

InFolder::InFolder() : folder_(fs::temp_directory_path() / ("oncoscale-test-" + io::unique_name(""))) {
  fs::create_directory(folder_);
}

InFolder::~InFolder() {
  std::error_code ignored;
  fs::remove_all(folder_, ignored);
}

fs::path InFolder::put(const fs::path& name, std::string_view bytes) const {
  fs::create_directories(at(name).parent_path());
  fs::remove(at(name));
  io::write_file(at(name), bytes);
  return at(name);
}

std::string contents(const fs::path& file) {
  return io::read_file(file, 1 << 30);
}

fs::path real_data(const fs::path& name) {
  return ONCOSCALE_TEST_DATA / name;
}

}  // namespace oncoscale::test
