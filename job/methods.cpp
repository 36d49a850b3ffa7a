#include "job/methods.hpp"

#include <fmt/args.h>
#include <nlohmann/json.hpp>

#include "core/text.hpp"
#include "core/version.hpp"

namespace oncoscale::job {
namespace {

std::string in_words(const io::Json& value) {
  if (value.is_string()) return value;
  if (value.is_boolean()) return value ? "on" : "off";
  if (value.is_number_float()) return fmt::format("{:.7g}", value.get<double>());
  if (!value.is_array()) return io::json_text(value);
  std::vector<std::string> items;
  for (const io::Json& item : value) items.push_back(in_words(item));
  return join(items, ", ");
}

std::string methods_paragraph(const Description& description) {
  const io::Json settings = io::Json::parse(description.settings.text());
  fmt::dynamic_format_arg_store<fmt::format_context> values;
  std::vector<std::string> listed;
  for (const auto& [key, value] : settings.items()) {
    values.push_back(fmt::arg(key.c_str(), in_words(value)));
    std::string name = key;
    std::ranges::replace(name, '_', ' ');
    if (!value.is_null() && key != "command") listed.push_back(fmt::format("{} {}", name, in_words(value)));
  }
  std::string text =
      fmt::format("The analysis used Oncoscale {} (command: {}). ", version(), description.command);
  if (description.methods.empty())
    return listed.empty() ? text : fmt::format("{}Its settings were: {}.", text, join(listed, "; "));
  return text + fmt::vformat(description.methods, values);
}

}  // namespace

void add_methods(io::Report& report, const Description& description) {
  report.heading("For your methods section");
  report.paragraph(methods_paragraph(description));
}

}  // namespace oncoscale::job
