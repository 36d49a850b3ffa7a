#include "web/parameters.hpp"

#include <cmath>

#include "core/error.hpp"
#include "core/text.hpp"
#include "io/tables/table.hpp"

namespace oncoscale::web {
namespace {

constexpr int kMostDepth = 4;
constexpr std::size_t kLabelBytes = 200;

std::string key_of(std::string name) {
  std::ranges::replace(name, '-', '_');
  return name;
}

[[noreturn]] void refuse_value(const std::string& name, const std::string& wanted) {
  fail<UsageError>("{} must be {}", key_of(name), wanted);
}

}  // namespace

io::Json parse_body(std::string_view text) try {
  return io::Json::parse(text, [](int depth, io::Json::parse_event_t /*event*/, const io::Json& /*value*/) {
    if (depth > kMostDepth) fail<UsageError>("the body is nested more than {} deep", kMostDepth);
    return true;
  });
} catch (const io::Json::exception&) {
  fail<UsageError>("the body is not JSON");  // the parser's own message might quote a password
}

Parameters::Parameters(io::Json object) : values_(std::move(object)) {
  if (!values_.is_object()) fail<UsageError>("the body must be a JSON object");
}

Parameters Parameters::from_query(const std::map<std::string, std::string>& query) {
  io::Json object = io::Json::object();
  for (const auto& [name, value] : query) object[name] = value.empty() ? io::Json() : io::Json(value);
  return Parameters(std::move(object));
}

const io::Json& Parameters::find(const std::string& name) const {
  static const io::Json kAbsent;
  const auto found = values_.find(*asked_.insert(key_of(name)).first);
  return found == values_.end() ? kAbsent : *found;
}

std::optional<std::string> Parameters::text(const std::string& name) const {
  if (!has(name)) return std::nullopt;
  if (!find(name).is_string()) refuse_value(name, "text");
  return find(name).get<std::string>();
}

std::string Parameters::needed_text(const std::string& name) const {
  if (!has(name)) refuse_value(name, "given");
  return text(name).value_or("");
}

std::optional<std::string> Parameters::label(const std::string& name) const {
  const std::optional<std::string> given = text(name);
  if (!given) return std::nullopt;
  if (trim(*given).empty() || given->size() > kLabelBytes)
    refuse_value(name, fmt::format("text of 1 to {} bytes", kLabelBytes));
  return printable(trim(*given));
}

std::optional<double> Parameters::number(const std::string& name, double least, double greatest) const {
  const io::Json& given = find(name);
  if (given.is_null()) return std::nullopt;
  std::optional<double> value;
  if (given.is_number()) value = given.get<double>();
  if (given.is_string()) value = parse_number(given.get_ref<const std::string&>());
  if (!value || !(*value >= least && *value <= greatest))
    refuse_value(name, fmt::format("a number from {} to {}", least, greatest));
  return value;
}

std::optional<std::int64_t> Parameters::whole(const std::string& name, std::int64_t least,
                                              std::int64_t greatest) const {
  const std::optional<double> value = number(name, static_cast<double>(least), static_cast<double>(greatest));
  if (!value) return std::nullopt;
  if (*value != std::floor(*value)) refuse_value(name, "a whole number");
  return static_cast<std::int64_t>(*value);
}

std::optional<int> Parameters::integer(const std::string& name, int least, int greatest) const {
  return std::optional<int>(whole(name, least, greatest));
}

std::size_t Parameters::choice(const std::string& name, const std::vector<std::string>& choices) const {
  const auto found = std::ranges::find(choices, to_lower(text(name).value_or(choices[0])));
  if (found == choices.end()) refuse_value(name, "one of: " + join(choices, ", "));
  return found - choices.begin();
}

std::vector<std::int64_t> Parameters::ids(const std::string& name, std::size_t most) const {
  const io::Json& given = find(name);
  const io::Json list = given.is_string() ? io::Json(split(given.get_ref<const std::string&>(), ',')) : given;
  if (!list.is_array() || list.empty() || list.size() > most)
    refuse_value(name, fmt::format("a list of 1 to {} ids", most));
  std::vector<std::int64_t> all;
  for (const io::Json& id : list) all.push_back(Parameters(io::Json{{name, id}}).whole(name, 1).value_or(0));
  return all;
}

std::vector<std::string> Parameters::list(const std::string& name) const {
  const io::Json& given = find(name);
  const io::Json items =
      given.is_string() ? io::Json(split(given.get_ref<const std::string&>(), ',')) : given;
  if (!items.is_null() && !items.is_array()) refuse_value(name, "a list of names");
  std::vector<std::string> all;
  for (const io::Json& item : items) {
    if (item != "" && !item.is_null())
      all.push_back(Parameters(io::Json{{name, item}}).label(name).value_or(""));
  }
  return all;
}

std::map<std::int64_t, std::vector<std::pair<std::string, std::string>>> Parameters::columns(
    const std::string& name) const {
  constexpr std::size_t kMostColumns = 100;
  const auto refuse_unless = [&](bool is_right) {
    if (!is_right)
      refuse_value(
          name,
          fmt::format(
              R"(up to {} columns of short values by sample id, such as {{"patient": {{"1": "a", "2": "a"}}}})",
              kMostColumns));
  };
  refuse_unless(!has(name) || (find(name).is_object() && find(name).size() <= kMostColumns));
  std::map<std::int64_t, std::vector<std::pair<std::string, std::string>>> rows;
  for (const auto& [column, cells] : find(name).items()) {
    refuse_unless(cells.is_object() && column.size() <= kLabelBytes && !io::column_name(column).empty());
    for (const auto& [id, cell] : cells.items()) {
      const std::string value = cell.is_string() ? cell.get<std::string>() : cell.dump();
      refuse_unless(cell.is_primitive() && value.size() <= kLabelBytes);
      rows[Parameters(io::Json{{name, id}}).whole(name, 1).value_or(0)].emplace_back(
          printable(io::column_name(column)), printable(trim(value)));
    }
  }
  return rows;
}

void Parameters::finish() const {
  for (const auto& item : values_.items()) {
    if (!asked_.contains(item.key()))
      fail<UsageError>("there is no parameter '{}' here", printable(item.key().substr(0, kLabelBytes)));
  }
}

}  // namespace oncoscale::web
