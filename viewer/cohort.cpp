#include "viewer/cohort.hpp"

#include <nlohmann/json.hpp>

#include <map>
#include <set>

#include "cbir/outputs.hpp"
#include "classification/classification.hpp"
#include "core/log.hpp"
#include "core/text.hpp"
#include "detection/cells_file.hpp"
#include "io/inputs/inputs.hpp"
#include "io/json.hpp"
#include "io/store/layout.hpp"
#include "job/run_record.hpp"

namespace oncoscale::viewer {
namespace {

namespace fs = io::fs;

constexpr std::array<std::pair<std::string_view, fs::path Entry::*>, 4> kResultFiles{
    {{detection::kCellsSuffix, &Entry::cells},
     {classification::kTableSuffix, &Entry::heat_map},
     {classification::kRegionsSuffix, &Entry::regions},
     {cbir::kAnnotations, &Entry::hits}}};

using Entries = std::map<std::string, Entry>;

void add_result_file(const fs::path& path, Entries& entries) {
  const std::string file = path.filename();
  for (const auto& [suffix, member] : kResultFiles) {
    if (file.ends_with(suffix) && !file.starts_with('.'))
      entries[file.substr(0, file.size() - suffix.size())].*member = path;
  }
}

void describe(Entry& entry, const io::Json& input, const std::vector<fs::path>& starts) {
  entry.recorded = input.at("path");
  for (const fs::path& start : starts) entry.places.push_back(start / entry.recorded);
  entry.patient = input.value("patient", "");
  entry.warnings = input.value("warnings", entry.warnings);
  if (input.contains("error")) entry.warnings.push_back(input["error"]);
  if (input.value("state", "") == "pending")
    entry.warnings.emplace_back("the job stopped before it finished this slide");
  if (input.value("width", 0) < 1) return;
  entry.size = {input["width"], input.at("height")};
  entry.tissue_mm2 = input.at("tissue_mm2");
  if (input.value("mpp", 0.0) > 0) entry.mpp = input["mpp"];
  if (input.contains("nuclei")) entry.nuclei = input["nuclei"];
}

void add_recorded_inputs(const fs::path& folder, Entries& entries) try {
  const std::optional<io::Json> found = job::read_run_record(folder);
  if (!found) return;
  const io::Json& record = *found;
  const std::set<std::string> of_slides{"detect", "segment", "classify", "search", "embed", "edges"};
  if (const std::string command = record.at("command"); !of_slides.contains(command))
    fail(
        "{} is the output of {}, which has no slides to show; give a folder of segment, detect, classify or "
        "search",
        folder.string(), command);
  for (const io::Json& input : record.at("inputs")) {
    const std::string name = input.at("name");
    if (record["command"] == "search" && !entries.contains(name) && !input.contains("error")) continue;
    describe(entries[name], input, {record.value("working_folder", ""), folder / "..", "."});
  }
} catch (const io::Json::exception&) {
  log_warning("{} is damaged, so its slides must be named with --slides", (folder / "run.json").string());
}

/// Empty if the argument is not results.
Entries read_results(const fs::path& path) {
  Entries entries;
  if (fs::is_directory(path)) {
    if (io::is_store(path)) return {};
    for (const auto& file : fs::directory_iterator(path)) add_result_file(file.path(), entries);
    add_recorded_inputs(path, entries);
    return entries;
  }
  if (!fs::exists(path)) fail("{}: there is no such file or folder", path.string());
  add_result_file(path, entries);
  if (entries.empty()) return {};
  const std::string name = entries.begin()->first;
  add_recorded_inputs(fs::absolute(path).parent_path(), entries);
  return {{name, entries[name]}};
}

/// Of the first place that holds a file.
std::optional<std::uintmax_t> slide_bytes(const Entry& entry) {
  for (const fs::path& place : entry.places) {
    std::error_code missing;
    if (const std::uintmax_t bytes = fs::file_size(place, missing); !missing && place.extension() != ".h5")
      return bytes;
  }
  return std::nullopt;
}

bool slides_differ(const Entry& one, const Entry& other) {
  const auto differ = [](const auto& a, const auto& b) { return a && b && *a != *b; };
  return differ(one.size, other.size) || differ(slide_bytes(one), slide_bytes(other));
}

/// Whether they can be shown as one: nothing says that the slides differ, and no layer is in both.
bool belong_together(const Entry& one, const Entry& other) {
  return !slides_differ(one, other) && std::ranges::all_of(kResultFiles, [&](const auto& file) {
    return (one.*file.second).empty() || (other.*file.second).empty();
  });
}

void merge(const Entry& from, Entry& into) {
  for (const auto& [suffix, member] : kResultFiles) {
    if ((into.*member).empty()) into.*member = from.*member;
  }
  into.places.insert(into.places.end(), from.places.begin(), from.places.end());
  for (const std::string& warning : from.warnings) {
    if (std::ranges::count(into.warnings, warning) == 0) into.warnings.push_back(warning);
  }
  if (!into.size) into.size = from.size;
  if (!into.mpp) into.mpp = from.mpp;
  if (!into.tissue_mm2) into.tissue_mm2 = from.tissue_mm2;
  if (!into.nuclei) into.nuclei = from.nuclei;
  if (into.patient.empty()) into.patient = from.patient;
  if (into.recorded.empty()) into.recorded = from.recorded;
}

void add_entry(Entry entry, const std::string& argument, std::multimap<std::string, Entry>& cohort) {
  const auto [begin, end] = cohort.equal_range(entry.name);
  for (auto other = begin; other != end; ++other) {
    if (belong_together(entry, other->second)) return merge(entry, other->second);
  }
  for (auto other = begin; other != end; ++other) {
    if (slides_differ(entry, other->second)) entry.shares_name = other->second.shares_name = true;
  }
  entry.title = begin == end ? entry.name : fmt::format("{} ({})", entry.name, argument);
  cohort.emplace(entry.name, entry);
  io::require_few_inputs(cohort.size());
}

std::vector<io::Input> find_local_inputs(const std::vector<std::string>& arguments) {
  for (const std::string& argument : arguments) {
    if (!fs::exists(argument)) fail("{}: there is no such file or folder", argument);
  }
  return arguments.empty() ? std::vector<io::Input>() : io::find_inputs(arguments, {.masks = false});
}

/// A slide is known by its name in the results, or by the name of its file. One that is still exactly where
/// it was comes first.
void add_new_places(std::vector<Entry>& cohort, const std::vector<std::string>& slides) {
  std::multimap<std::string, fs::path> found;
  for (const io::Input& input : find_local_inputs(slides)) {
    found.emplace(input.name, input.path);
    found.emplace(fs::path(input.path).filename(), input.path);
  }
  for (Entry& entry : cohort) {
    for (const std::string& key : {fs::path(entry.recorded).filename().string(), entry.name}) {
      // Where two have one name, only their paths could tell them apart.
      const auto [begin, end] = found.equal_range(key);
      if (begin != end && std::all_of(begin, end, [&, first = begin](const auto& each) {
            return each.second == first->second;
          }))
        entry.places.insert(std::ranges::find_if(entry.places, &fs::path::is_relative), begin->second);
    }
  }
}

}  // namespace

std::vector<Entry> find_cohort(const std::vector<std::string>& results,
                               const std::vector<std::string>& slides) try {
  std::multimap<std::string, Entry> by_name;
  for (const std::string& argument : results) {
    Entries entries = read_results(argument);
    if (entries.empty()) {
      for (const io::Input& input : find_local_inputs({argument}))
        entries[input.name] = {
            .recorded = input.path, .places = {input.path}, .mpp = input.mpp, .patient = input.patient};
    }
    for (auto& [name, entry] : entries) {
      entry.name = name;
      add_entry(std::move(entry), argument, by_name);
    }
  }
  std::vector<Entry> cohort;
  for (auto& [name, entry] : by_name) cohort.push_back(std::move(entry));
  add_new_places(cohort, slides);
  return cohort;
} catch (const std::runtime_error& error) {
  throw UsageError(error.what());
}

}  // namespace oncoscale::viewer
