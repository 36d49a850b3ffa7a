#include "tests/support/command.hpp"

#include <fcntl.h>
#include <hdf5.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "io/file.hpp"

namespace oncoscale::test {

std::ostream& operator<<(std::ostream& stream, const Finished& finished) {
  return stream << "exit code " << finished.code << " after:\n" << finished.output;
}

Words operator+(Words first, const Words& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

Finished Command::run(const Words& arguments, const Launch& launch) const {
  Words words{"timeout", "--kill-after=5", "180"};
  if (launch.ranks > 0) words = words + Words{ONCOSCALE_MPIEXEC, "-n", std::to_string(launch.ranks)};
  words = words + Words{"env", "--chdir", at(".")} + launch.environment;
  if (!launch.environment.empty()) words.emplace_back("LD_PRELOAD=" ONCOSCALE_FAULTS);
  words = words + Words{ONCOSCALE_PROGRAM} + arguments;
  std::vector<char*> argv(words.size() + 1);
  std::ranges::transform(words, argv.begin(), [](std::string& word) { return word.data(); });

  const fs::path log = put(".log", "");
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, log.c_str(), O_WRONLY | O_APPEND, 0);
  posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
  pid_t child = 0;
  const int error = posix_spawnp(&child, argv[0], &actions, nullptr, argv.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  int status = 0;
  if (error != 0 || waitpid(child, &status, 0) != child) fail("cannot run {}", argv[0]);
  return {WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status), contents(log)};
}

io::Json Command::record(const fs::path& output) const {
  return io::Json::parse(contents(at(output) / "run.json"));
}

std::map<std::string, std::uint64_t> Command::results(const fs::path& output) const {
  std::map<std::string, std::uint64_t> hashes;
  std::error_code missing;
  for (const auto& entry : fs::directory_iterator(at(output), missing)) {
    const std::string name = entry.path().filename();
    if (name != ".oncoscale" && name != "run.json" && name != "report.html")
      hashes[name] = io::hash_file(entry);
  }
  return hashes;
}

int64_t Command::tiles_computed(const fs::path& output) const {
  const io::Json json = record(output);
  int64_t tiles = 0;
  for (const io::Json& rank : json["ranks"]) tiles += rank["tiles"].get<int64_t>();
  return tiles;
}

Hdf5Dataset::Hdf5Dataset(const fs::path& file, const char* name) {
  const hid_t opened = H5Fopen(file.c_str(), H5F_ACC_RDONLY, H5P_DEFAULT);
  const hid_t dataset = H5Dopen2(opened, name, H5P_DEFAULT);
  const hid_t space = H5Dget_space(dataset);
  if (space < 0) fail("{} has no dataset {}", file.string(), name);
  std::vector<hsize_t> sizes(H5Sget_simple_extent_ndims(space));
  H5Sget_simple_extent_dims(space, sizes.data(), nullptr);
  dims.assign(sizes.begin(), sizes.end());
  values.resize(H5Sget_simple_extent_npoints(space));
  EXPECT_GE(H5Dread(dataset, H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT, values.data()), 0);
  for (const hid_t id : {space, dataset, opened}) H5Idec_ref(id);
}

double hdf5_attribute(const fs::path& file, const char* name) {
  const hid_t opened = H5Fopen(file.c_str(), H5F_ACC_RDONLY, H5P_DEFAULT);
  const hid_t attribute = H5Aopen(opened, name, H5P_DEFAULT);
  double value = 0;
  EXPECT_GE(H5Aread(attribute, H5T_NATIVE_DOUBLE, &value), 0) << name;
  for (const hid_t id : {attribute, opened}) H5Idec_ref(id);
  return value;
}

}  // namespace oncoscale::test
