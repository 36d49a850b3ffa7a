#pragma once

#include <optional>

#include "core/threads.hpp"
#include "dmr/service/store/data_folder.hpp"
#include "dmr/service/store/sqlite.hpp"
#include "dmr/service/store/throttle.hpp"

namespace oncoscale::dmr::service {

struct User {
  std::int64_t id = 0;
  std::string name;
};

/// Users and their sessions. Neither a password nor a token is stored, only its hash. Thread-safe.
class Accounts {
 public:
  static constexpr std::size_t kShortestPassword = 10, kLongestPassword = 1000;

  explicit Accounts(const DataFolder& folder);

  void add(const std::string& name, const std::string& password, const std::optional<std::string>& email);
  /// Ends all the user's sessions.
  void set_password(const std::string& name, const std::string& password);
  void set_email(const std::string& name, const std::optional<std::string>& email);
  /// Marks the user's jobs as deleted too.
  void remove(const std::string& name);
  /// Each one's name, email and bytes.
  io::Json list();

  /// Throttled. It takes as long for a name that is unknown.
  User verify(const std::string& name, const std::string& password, const std::string& host);
  /// Verifies, and gives a new session's token.
  std::string sign_in(const std::string& name, const std::string& password, const std::string& host,
                      double seconds);
  void sign_out(const std::string& token);
  /// Refuses one that is unknown or has expired.
  User user_of(const std::string& token);

 private:
  std::string hash_password(const std::string& password);
  /// The user's row.
  io::Json check(const std::string& name, const std::string& password, const std::string& host);
  std::int64_t id_of(const std::string& name);

  Sqlite database_;
  Throttle throttle_;
  CpuGate hashing_{2};  // each takes 64 MB
};

/// Throws unless it is a plain one, which can stand in a header as it is.
void check_email(const std::string& address);

}  // namespace oncoscale::dmr::service
