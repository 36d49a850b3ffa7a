#include "measurement/results.hpp"

#include <nlohmann/json.hpp>

#include <set>

#include "core/limits.hpp"
#include "core/text.hpp"
#include "detection/cells_file.hpp"
#include "io/json.hpp"
#include "io/slides/file_kinds.hpp"
#include "job/run_record.hpp"
#include "tiling/labels/labeller.hpp"

namespace oncoscale::measurement {
namespace {

namespace fs = io::fs;

constexpr std::string_view kResultsEnding = detection::kCellsSuffix, kClassifiedEnding = ".regions";

bool is_same_file(const fs::path& one, const fs::path& other) {
  std::error_code ignored;
  return fs::equivalent(one, other, ignored);
}

bool is_there(const fs::path& path) {
  std::error_code ignored;
  return fs::exists(path, ignored);
}

/// What an output folder knows of its slides, besides their nuclei.
class ResultsFolder {
 public:
  explicit ResultsFolder(const fs::path& folder) : columns_(kept_columns(folder)) {
    try {
      const std::optional<io::Json> record = job::read_run_record(folder);
      if (!record) return;
      for (const io::Json& input : record->at("inputs")) add(folder, input, record->at("settings"));
    } catch (const io::Json::exception&) {
      damaged = true;
    }
  }

  void describe(SlideResults& results) const {
    if (const auto entry = entries_.find(results.name); entry != entries_.end()) results.run = entry->second;
    if (const auto row = columns_.find(results.name); row != columns_.end()) results.columns = row->second;
  }

  std::vector<std::string> unfinished;  ///< the names of slides that have no results
  bool damaged = false;

 private:
  void add(const fs::path& folder, const io::Json& input, const io::Json& settings) {
    const auto name = input.at("name").get<std::string>();
    if (!is_there(folder / (name + std::string(kResultsEnding)))) return unfinished.push_back(name);
    if (input.contains("patient")) set_column(columns_[name], "patient", input["patient"].get<std::string>());
    RunEntry entry{input.at("path").get<std::string>(), settings.value("mask", true),
                   input.value("tissue_mm2", 0.0), input.value("damaged_tiles", int64_t{0})};
    // It is as it was typed, and most often in the folder that holds the results.
    if (const fs::path beside = folder / ".." / entry.slide; !is_there(entry.slide) && is_there(beside))
      entry.slide = beside.string();
    for (const io::Json& lost : input.value("damage", io::Json::array())) {
      const auto number = [&](const char* key) { return lost.at(key).get<int64_t>(); };
      entry.damage.push_back({number("x"), number("y"), number("width"), number("height")});
    }
    entries_[name] = std::move(entry);
  }

  std::map<std::string, RunEntry> entries_;
  std::map<std::string, Columns> columns_;
};

bool is_results_file(const fs::path& path) {
  const std::string name = path.filename();
  return name.ends_with(kResultsEnding) && !name.starts_with('.');
}

class CohortFinder {
 public:
  explicit CohortFinder(fs::path output) : output_(std::move(output)) {}

  void add_argument(const fs::path& path) {
    std::error_code error;
    if (!fs::is_directory(path, error)) {
      if (!is_results_file(path))
        fail("{}: give an output folder of segment or detect, or a NAME.cells.h5 from one", path.string());
      return add_file(path);
    }
    bool any = false;
    for (const auto& entry : fs::directory_iterator(path, error)) {
      if (!is_results_file(entry.path())) continue;
      add_file(entry.path());
      any = true;
    }
    if (error) fail("{}: {}", path.string(), error.message());
    if (!any) fail("{} has no NAME.cells.h5; give an output folder of segment or detect", path.string());
    if (const std::vector<std::string>& names = folder_at(path).unfinished; !names.empty())
      cohort_.warnings.push_back(fmt::format("{} has no results for {}, such as {}; its report says why",
                                             path.string(), counted(std::ssize(names), "slide"), names[0]));
  }

  Cohort take() {
    for (auto& [name, results] : slides_) cohort_.slides.push_back(std::move(results));
    return std::move(cohort_);
  }

 private:
  const ResultsFolder& folder_at(const fs::path& path) {
    if (is_same_file(path, output_))
      fail("{} holds the results, whose report would be replaced; choose another output folder",
           output_.string());
    const auto [folder, is_new] = folders_.try_emplace((path / "").lexically_normal(), path);
    if (is_new && folder->second.damaged)
      cohort_.warnings.push_back(
          fmt::format("{} is damaged, and was passed over", (path / "run.json").string()));
    return folder->second;
  }

  void add_file(const fs::path& path) {
    const std::string name = path.stem().stem();
    const auto [slide, is_new] = slides_.try_emplace(name, SlideResults{name, path});
    io::require_few_inputs(slides_.size());
    if (!is_new && slide->second.path != path && !is_same_file(slide->second.path, path))
      fail("{} and {} are both of a slide named {}; rename one, or measure them apart", slide->second.path,
           path.string(), name);
    if (is_new) folder_at(path.has_parent_path() ? path.parent_path() : ".").describe(slide->second);
  }

  fs::path output_;
  std::map<fs::path, ResultsFolder> folders_;
  std::map<std::string, SlideResults> slides_;
  Cohort cohort_;
};

void attach_regions(std::vector<SlideResults>& slides, const fs::path& folder) {
  std::map<std::string, std::set<fs::path>> files;
  std::error_code error;
  for (const auto& entry : fs::recursive_directory_iterator(folder, error)) {
    if (!entry.path().filename().string().starts_with('.'))
      files[slide_of_regions(entry.path())].insert(entry.path());
  }
  if (error) fail("--regions {}: {}", folder.string(), error.message());
  bool any = false;
  for (SlideResults& slide : slides) {
    std::set<fs::path> found = files[to_lower(slide.name)];
    std::erase_if(found, [&](const fs::path& file) { return is_same_file(file, slide.run.slide); });
    if (found.size() > 1)
      fail("both {} and {} could be the regions of {}; keep one of them in {}", found.begin()->string(),
           found.rbegin()->string(), slide.name, folder.string());
    if (found.empty())
      slide.warnings.emplace_back("--regions has no file for it, so only its whole tissue is measured");
    if (!found.empty()) slide.regions = *found.begin();
    any = any || !found.empty();
  }
  if (!any)
    fail("--regions {} has nothing for any slide; it needs files such as {}.geojson", folder.string(),
         slides[0].name);
}

void attach_columns(std::vector<SlideResults>& slides, const fs::path& file) {
  Manifest manifest;
  if (!manifest.add(file)) fail("{}: no header row with the column path, name or slide", file.string());
  bool any = false;
  for (SlideResults& slide : slides) {
    const Columns* row = manifest.find(slide.name, slide.run.slide);
    if (row == nullptr) {
      slide.warnings.emplace_back("--manifest has no row for it");
      continue;
    }
    any = true;
    for (const Column& column : *row) set_column(slide.columns, column.name, column.value);
  }
  if (!any) fail("{} names none of the slides, such as {}", file.string(), slides[0].name);
}

}  // namespace

std::string slide_of_regions(const fs::path& file) {
  const std::string name = tiling::labelled_slide(file);
  const std::string extension = io::extension_of(file);
  if (!tiling::holds_outlines(file)) {
    const bool may_be_mask =
        io::is_plain_tiff(file) || extension == ".png" || extension == ".jpg" || extension == ".jpeg";
    return may_be_mask ? to_lower(name) : "";
  }
  if (file.filename() == name + ".geojson.gz" &&
      is_there(file.parent_path() / (name + std::string(kResultsEnding))))
    return "";
  const bool classified = extension == ".geojson" && name.ends_with(kClassifiedEnding);
  return to_lower(classified ? name.substr(0, name.size() - kClassifiedEnding.size()) : name);
}

Cohort find_cohort(const std::vector<std::string>& arguments, const MeasureOptions& options,
                   const fs::path& output) try {
  CohortFinder finder(output);
  for (const std::string& argument : arguments) finder.add_argument(argument);
  Cohort cohort = finder.take();
  if (options.regions) attach_regions(cohort.slides, *options.regions);
  if (options.manifest) attach_columns(cohort.slides, *options.manifest);
  return cohort;
} catch (const Error& error) {
  throw_if_at_limit(error);
  throw UsageError(error.what());
}

}  // namespace oncoscale::measurement
