#pragma once

#include <cstdint>
#include <filesystem>
#include <string_view>

#include "core/bytes.hpp"

namespace oncoscale::io {

namespace fs = std::filesystem;

/// A file open for reading at any offset, from any thread. Its errors give the cause; the caller names the
/// file.
class InputFile {
 public:
  explicit InputFile(const fs::path& path);
  ~InputFile();
  InputFile(const InputFile&) = delete;
  InputFile& operator=(const InputFile&) = delete;

  [[nodiscard]] std::int64_t size() const { return size_; }
  [[nodiscard]] std::int64_t modified_ns() const { return modified_ns_; }

  /// Throws unless all `count` bytes are there.
  void read(std::int64_t offset, std::int64_t count, void* into) const;
  [[nodiscard]] Bytes read(std::int64_t offset, std::int64_t count) const;

 private:
  int descriptor_;
  std::int64_t size_ = 0, modified_ns_ = 0;
};

/// A new file, written from start to end. Every failure is an OutputError that names it.
class OutputFile {
 public:
  enum class Mode { create, append };
  explicit OutputFile(fs::path path, Mode mode = Mode::create);
  ~OutputFile();
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;

  void write(std::string_view bytes);
  /// Must be called: a network file system may report a full disk only now.
  void close();

 private:
  fs::path path_;
  int descriptor_;
};

Bytes read_file(const fs::path& path, std::int64_t max_bytes);
void write_file(const fs::path& path, std::string_view bytes);
/// A failure to read is an Error, and one to write an OutputError.
void copy_file(const fs::path& from, const fs::path& to);
std::uint64_t hash_file(const fs::path& path);

/// Tells files apart without reading them whole.
struct FileFingerprint {
  std::uint64_t content = 0;  ///< of its size and samples of its bytes, so a copy has the same
  std::int64_t modified_ns = 0;
};
FileFingerprint fingerprint_file(const fs::path& path);

/// These throw OutputError.
void make_folders(const fs::path& path);
void sync_to_disk(const fs::path& file_or_folder);
void rename_file(const fs::path& from, const fs::path& to);
[[noreturn]] void fail_to_write(const fs::path& path, int error_code);

/// A file name that no other thread, rank or run will choose.
std::string unique_name(std::string_view extension);
constexpr std::string_view kTemporary = ".tmp";

}  // namespace oncoscale::io
