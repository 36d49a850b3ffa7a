#pragma once

#include <memory>

#include "io/remote/s3.hpp"

namespace oncoscale::io {

/// Every kind of server behind one interface: http(s)://, s3://, hdfs://, webhdfs://, swebhdfs:// and gdc://.
/// Thread-safe. Errors give the cause; the caller names the URL, through shown().
class Remote {
 public:
  explicit Remote(const RemoteOptions& options = {});

  /// Whether the URL's kind of server has folders.
  static bool can_list(std::string_view url);

  void stat(RemoteFile& file) const { protocol(file.url).stat(file); }
  /// Every file under a folder, whose URL ends in a slash, in order of name.
  [[nodiscard]] std::vector<RemoteFile> list(const std::string& folder) const;

  /// Told of each piece that arrives.
  using OnBytes = std::function<void(std::int64_t)>;
  /// Puts a file of known size at `path`, checked against that size and any md5. Until then it is PATH.part,
  /// from which this or a later call resumes. Throws Cancelled if `cancel` says so.
  void download(const RemoteFile& file, const fs::path& path, const Cancel& cancel = {},
                const OnBytes& on_bytes = {}) const;

  /// Reads the AWS profile on first use.
  [[nodiscard]] const S3& s3() const;

 private:
  [[nodiscard]] const Protocol& protocol(const std::string& url) const;
  /// Returns the md5 that the server gave, if any.
  [[nodiscard]] std::string complete(const RemoteFile& file, const fs::path& partial, const Cancel& cancel,
                                     const OnBytes& on_bytes) const;

  std::string s3_endpoint_;
  Http http_;
  std::unique_ptr<Protocol> web_, gdc_, webhdfs_;
  mutable std::mutex mutex_;
  mutable std::unique_ptr<S3> s3_;
};

}  // namespace oncoscale::io
