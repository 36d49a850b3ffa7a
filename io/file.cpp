#include "io/file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <random>

#include "core/hash.hpp"

namespace oncoscale::io {

// Non-blocking, so that opening a named pipe by mistake is an error and not a hang.
InputFile::InputFile(const fs::path& path)
    : descriptor_(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
  if (descriptor_ < 0) fail("cannot open the file: {}", errno_text(errno));
  struct stat status {};
  if (fstat(descriptor_, &status) != 0 || !S_ISREG(status.st_mode)) {
    ::close(descriptor_);
    fail("not a regular file");
  }
  size_ = status.st_size;
  modified_ns_ = status.st_mtim.tv_sec * 1'000'000'000 + status.st_mtim.tv_nsec;
}

InputFile::~InputFile() {
  ::close(descriptor_);
}

void InputFile::read(std::int64_t offset, std::int64_t count, void* into) const {
  for (std::int64_t done = 0; done < count;) {
    const bool inside = offset >= 0 && offset <= size_ - count;
    const ssize_t got =
        inside ? pread(descriptor_, static_cast<char*>(into) + done, count - done, offset + done) : 0;
    if (got == 0) fail("the file is cut short; copy or download it again");
    if (got < 0 && errno != EINTR) fail("cannot read the file: {}", errno_text(errno));
    done += std::max<ssize_t>(got, 0);
  }
}

Bytes InputFile::read(std::int64_t offset, std::int64_t count) const {
  if (count < 0 || count > size_) fail("the file is cut short; copy or download it again");
  Bytes bytes(count, '\0');
  read(offset, count, bytes.data());
  return bytes;
}

OutputFile::OutputFile(fs::path path, Mode mode)
    : path_(std::move(path)),
      descriptor_(open(path_.c_str(),
                       O_WRONLY | O_CREAT | (mode == Mode::create ? O_EXCL : O_APPEND) | O_CLOEXEC, 0666)) {
  if (descriptor_ < 0) fail_to_write(path_, errno);
}

OutputFile::~OutputFile() {
  if (descriptor_ >= 0) ::close(descriptor_);
}

void OutputFile::write(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = ::write(descriptor_, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) fail_to_write(path_, errno);
    bytes.remove_prefix(std::max<ssize_t>(written, 0));
  }
}

void OutputFile::close() {
  if (::close(std::exchange(descriptor_, -1)) != 0) fail_to_write(path_, errno);
}

Bytes read_file(const fs::path& path, std::int64_t max_bytes) {
  const InputFile file(path);
  if (file.size() > max_bytes) fail("the file is larger than the limit of {} MiB", max_bytes >> 20);
  return file.read(0, file.size());
}

void write_file(const fs::path& path, std::string_view bytes) {
  OutputFile file(path);
  file.write(bytes);
  file.close();
}

void copy_file(const fs::path& from, const fs::path& to) {
  constexpr std::int64_t kPiece = 1 << 20;
  const InputFile in(from);
  OutputFile out(to);
  for (std::int64_t at = 0; at < in.size(); at += kPiece)
    out.write(in.read(at, std::min(kPiece, in.size() - at)));
  out.close();
}

std::uint64_t hash_file(const fs::path& path) {
  constexpr std::int64_t kPiece = 1 << 20;  // part of the state format: the hash depends on it
  const InputFile file(path);
  std::uint64_t hash = 0;
  for (std::int64_t at = 0; at < file.size(); at += kPiece) {
    hash = hash_bytes(file.read(at, std::min(kPiece, file.size() - at)), hash);
  }
  return hash;
}

FileFingerprint fingerprint_file(const fs::path& path) {
  const InputFile file(path);
  const std::int64_t edge = std::min<std::int64_t>(file.size(), 1 << 16);
  std::uint64_t hash = hash_bytes(pack(file.size(), file.read(0, edge), file.read(file.size() - edge, edge)));
  // Uncompressed images of one size can share their header and their blank margins.
  constexpr std::int64_t kSamples = 31;
  constexpr std::int64_t kSampleBytes = 1 << 13;
  for (std::int64_t i = 1; i <= kSamples && file.size() > 2 * edge; ++i) {
    hash = hash_bytes(file.read((file.size() - kSampleBytes) / (kSamples + 1) * i, kSampleBytes), hash);
  }
  return {hash, file.modified_ns()};
}

void make_folders(const fs::path& path) {
  std::error_code error;
  fs::create_directories(path, error);
  if (error) fail_to_write(path, error.value());
}

void sync_to_disk(const fs::path& file_or_folder) {
  const int descriptor = open(file_or_folder.c_str(), O_RDONLY | O_CLOEXEC);
  const int error = descriptor < 0 || fsync(descriptor) != 0 ? errno : 0;
  if (descriptor >= 0) close(descriptor);
  if (error != 0 && error != EINVAL) fail_to_write(file_or_folder, error);  // some cannot sync a folder
}

void rename_file(const fs::path& from, const fs::path& to) {
  if (std::rename(from.c_str(), to.c_str()) != 0) fail_to_write(to, errno);
}

void fail_to_write(const fs::path& path, int error_code) {
  const bool full = error_code == ENOSPC || error_code == EDQUOT || error_code == EFBIG;
  fail<OutputError>("cannot write {}: {}; {}", path.string(), errno_text(error_code),
                    full ? "make room, then run the same command to resume"
                         : "choose an output folder that you can write to");
}

std::string unique_name(std::string_view extension) {
  static const std::uint64_t process = std::uint64_t{std::random_device{}()} << 32 | std::random_device{}();
  static std::atomic<std::uint64_t> count = 0;
  return fmt::format("{}-{}{}", to_hex(process), count++, extension);
}

}  // namespace oncoscale::io
