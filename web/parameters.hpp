#pragma once

#include <nlohmann/json.hpp>

#include <map>
#include <optional>
#include <set>

#include "io/json.hpp"

namespace oncoscale::web {

/// Throws a UsageError if it is not JSON, or is nested too deep.
io::Json parse_body(std::string_view text);

/// A request's named values. A name is asked for with hyphens or underscores, and given with underscores.
/// Null is the same as absent. Every fault is a UsageError that names the value.
class Parameters {
 public:
  explicit Parameters(io::Json object);
  static Parameters from_body(std::string_view text) { return Parameters(parse_body(text)); }
  static Parameters from_query(const std::map<std::string, std::string>& query);

  [[nodiscard]] bool has(const std::string& name) const { return !find(name).is_null(); }
  [[nodiscard]] bool mentions(const std::string& name) const { return values_.contains(name); }
  [[nodiscard]] std::optional<std::string> text(const std::string& name) const;
  [[nodiscard]] std::string needed_text(const std::string& name) const;
  /// One short line, such as a sample's name.
  [[nodiscard]] std::optional<std::string> label(const std::string& name) const;
  [[nodiscard]] std::optional<double> number(const std::string& name, double least, double greatest) const;
  [[nodiscard]] std::optional<std::int64_t> whole(const std::string& name, std::int64_t least = 0,
                                                  std::int64_t greatest = std::int64_t{1} << 52) const;
  [[nodiscard]] std::optional<int> integer(const std::string& name, int least, int greatest) const;
  /// Its index, or 0 if it was not given.
  [[nodiscard]] std::size_t choice(const std::string& name, const std::vector<std::string>& choices) const;
  /// From an array, or from text with commas. There must be from one to `most`.
  [[nodiscard]] std::vector<std::int64_t> ids(const std::string& name, std::size_t most) const;
  /// Of labels, likewise. Empty if it was not given.
  [[nodiscard]] std::vector<std::string> list(const std::string& name) const;
  /// An object of columns, each of which is an object of text or numbers, by id. Gives each id's cells.
  [[nodiscard]] std::map<std::int64_t, std::vector<std::pair<std::string, std::string>>> columns(
      const std::string& name) const;

  /// Refuses any that was not asked for, so that a misspelt one is not ignored.
  void finish() const;

 private:
  [[nodiscard]] const io::Json& find(const std::string& name) const;

  io::Json values_;
  mutable std::set<std::string> asked_;
};

}  // namespace oncoscale::web
