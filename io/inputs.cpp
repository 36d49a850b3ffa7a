#include "io/inputs.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <span>

#include "core/log.hpp"
#include "core/text.hpp"
#include "io/names.hpp"
#include "io/scale.hpp"
#include "io/table.hpp"

namespace oncoscale::io {
namespace {

const ColumnNames kPathColumn{"path", "slide_path", "file_path", "filepath", "image_path", "url",
                              "file", "filename",   "file_name", "slide",    "image",      "wsi"};

std::string extension(const fs::path& path) {
  return to_lower(path.extension().string());
}

bool is_image(const fs::path& path) {
  static const std::set<std::string> kExtensions{".svs",    ".tif",     ".tiff", ".btf", ".tf2", ".tf8",
                                                 ".qptiff", ".ndpi",    ".vms",  ".vmu", ".scn", ".mrxs",
                                                 ".bif",    ".svslide", ".czi",  ".png", ".jpg", ".jpeg"};
  return kExtensions.contains(extension(path));
}

bool is_listing(const fs::path& path) {
  static const std::set<std::string> kExtensions{".csv", ".tsv", ".txt", ".lst", ".list"};
  return kExtensions.contains(extension(path));
}

/// Masks and previews that are kept beside slides, such as a.mask.png or a_thumbnail.jpg.
bool is_side_file(const fs::path& path) {
  const std::string stem = to_lower(path.stem().string());
  const std::size_t mark = stem.find_last_of("._-");
  static const std::set<std::string> kEndings{"mask",  "ignore", "label",     "labels",
                                              "macro", "thumb",  "thumbnail", "edges"};
  return mark != std::string::npos && kEndings.contains(stem.substr(mark + 1));
}

fs::path real_path(const fs::path& path) {
  std::error_code error;
  const fs::path real = fs::weakly_canonical(fs::absolute(path), error);
  return error ? path : real;
}

/// A path in a list or manifest: beside that file, or else where the command runs.
std::string locate(std::string_view entry, const fs::path& listing) {
  if (entry.empty() || entry.find("://") != std::string_view::npos) return std::string(entry);
  const fs::path here(entry);
  const fs::path beside = listing.parent_path() / here;
  std::error_code ignored;
  if (!fs::exists(here, ignored)) return beside;
  if (!fs::exists(beside, ignored)) return here;
  if (!fs::equivalent(here, beside, ignored)) {
    fail("{}: '{}' is both beside it and in the current folder; give the full path", listing.string(), entry);
  }
  return beside;
}

/// Trimmed, and less the quotes that "Copy as path" adds.
std::vector<std::string> read_lines(const fs::path& listing) {
  std::string text = read_text(listing);
  if (text.find('\n') == std::string::npos) std::ranges::replace(text, '\r', '\n');
  std::vector<std::string> lines;
  for (const std::string_view line : split(text, '\n')) {
    const bool quoted = line.size() > 1 && line.starts_with('"') && line.ends_with('"');
    lines.emplace_back(quoted ? line.substr(1, line.size() - 2) : line);
  }
  return lines;
}

/// Whether what looks like a header is one entry of a list of paths (a folder called "wsi", say), or a
/// comment in one. Taking it for a header would drop it and the entries above it.
bool is_list(const std::vector<std::string>& lines, std::int64_t header_line, const fs::path& listing) {
  const auto is_path = [&](const std::string& line) {
    std::error_code ignored;
    if (line.empty() || line.starts_with('#')) return false;
    return fs::exists(locate(line, listing), ignored) ||
           (is_image(line) && line.find(' ') == std::string::npos);
  };
  const auto above = std::span(lines).first(std::min<std::size_t>(header_line, lines.size()));
  if (std::ranges::any_of(above, is_path)) return true;
  // After a comment, a line that is a whole path shows that there are no columns.
  const auto next = std::find_if(lines.begin() + std::ssize(above), lines.end(), [](const std::string& line) {
    return !line.empty() && !line.starts_with('#');
  });
  std::error_code ignored;
  return above.back().starts_with('#') && next != lines.end() && fs::exists(locate(*next, listing), ignored);
}

class Finder {
 public:
  explicit Finder(const fs::path& output) : output_(real_path(output)) {}

  void add_argument(const fs::path& path) {
    const std::size_t before = mentions_;
    if (std::error_code ignored; is_listing(path) && !fs::is_directory(path, ignored)) {
      add_listing(path);
    } else {
      add({.path = path});
    }
    if (mentions_ == before) fail("{}: no slides or images in it", path.string());
  }

  std::vector<Input> inputs;
  std::int64_t side_files = 0;

 private:
  void add(Input input) {
    std::error_code ignored;
    if (fs::is_directory(input.path, ignored)) {
      search(input.path, input);
    } else {
      add_slide(std::move(input));
    }
  }

  void add_slide(Input input) {
    ++mentions_;
    const auto [earlier, is_new] = seen_.try_emplace(real_path(input.path), inputs.size());
    if (is_new) {
      inputs.push_back(std::move(input));
      if (inputs.size() > kMaxInputs) fail("more than {} inputs; split the job", with_commas(kMaxInputs));
      return;
    }
    const auto merge = [&](auto& kept, const auto& given) {
      const std::decay_t<decltype(kept)> unset{};
      if (kept != unset && given != unset && kept != given)
        fail("{} is listed twice, with different settings", input.path);
      if (kept == unset) kept = given;
    };
    Input& kept = inputs[earlier->second];
    merge(kept.name, input.name);
    merge(kept.mpp, input.mpp);
    merge(kept.mask, input.mask);
    merge(kept.points, input.points);
  }

  /// `settings` are those of the manifest row that names the folder.
  void search(const fs::path& folder, const Input& settings) {
    const fs::path real = real_path(folder);
    if (!searching_.insert(real).second) return;  // a symbolic link leads back
    std::error_code error;
    std::vector<fs::path> entries;
    for (const auto& entry : fs::directory_iterator(folder, error)) {
      if (!entry.path().filename().string().starts_with('.')) entries.push_back(entry.path());
    }
    if (error && folder.filename() != "lost+found") add_slide({.path = folder});  // so that it fails alone
    std::ranges::sort(entries);
    const auto has = [&](const char* wanted) { return std::ranges::count(entries, wanted, extension) > 0; };

    if (has(".dcm")) {
      Input series = settings;
      series.path = folder;
      add_slide(std::move(series));
    }
    const bool jpegs_are_parts = has(".vms") || has(".vmu");  // of a Hamamatsu slide
    for (const fs::path& entry : entries) {
      if (fs::is_directory(entry, error)) {
        const bool mirax_data = fs::exists(entry / "Slidedat.ini", error);
        if (!mirax_data && real_path(entry) != output_) search(entry, {.mpp = settings.mpp});
      } else if (is_image(entry) && !(jpegs_are_parts && extension(entry) == ".jpg")) {
        if (is_side_file(entry)) {
          ++side_files;
        } else {
          add_slide({.path = entry, .mpp = settings.mpp});
        }
      }
    }
    searching_.erase(real);
  }

  void add_listing(const fs::path& listing) {
    const std::vector<std::string> lines = read_lines(listing);
    if (auto table = TableReader::open(listing, {kPathColumn});
        table && !is_list(lines, table->line(), listing))
      return add_manifest(*table, listing);
    const bool meant_as_table = extension(listing) == ".csv" || extension(listing) == ".tsv";
    for (const std::string& line : lines) {
      if (line.empty() || line.starts_with('#')) continue;
      const std::string path = locate(line, listing);
      if (std::error_code ignored; meant_as_table && line.find_first_of(",;\t") != std::string_view::npos &&
                                   !fs::exists(path, ignored)) {
        fail("{}: no header row with the column path", listing.string());
      }
      add({.path = path});
    }
  }

  void add_manifest(TableReader& table, const fs::path& listing) {
    const auto path = table.column(kPathColumn);
    const auto name = table.column({"name"});
    const auto mpp = table.column({"mpp", "microns_per_pixel"});
    const auto mask = table.column({"mask", "mask_path"});
    const auto points = table.column({"points", "annotations"});
    while (table.next()) {
      if (table.text(path).empty()) table.fail_here("the path is empty");
      Input input{locate(table.text(path), listing), std::string(table.text(name)), table.number(mpp),
                  locate(table.text(mask), listing), locate(table.text(points), listing)};
      if (input.mpp && !is_plausible(*input.mpp)) {
        table.fail_here(fmt::format("an mpp of {} is outside {} to {} microns per pixel", *input.mpp,
                                    kLeastMpp, kGreatestMpp));
      }
      add(std::move(input));
    }
  }

  fs::path output_;
  std::map<fs::path, std::size_t> seen_;
  std::set<fs::path> searching_;
  std::size_t mentions_ = 0;
};

}  // namespace

std::vector<Input> find_inputs(const std::vector<std::string>& arguments, const fs::path& output) {
  try {
    Finder finder(output);
    for (const std::string& argument : arguments) finder.add_argument(argument);
    if (finder.side_files > 0)
      log_info("passing over {} (masks, labels, thumbnails)", counted(finder.side_files, "side file"));
    assign_names(finder.inputs);
    return std::move(finder.inputs);
  } catch (const Error& error) {
    throw UsageError(error.what());
  }
}

Bytes pack_inputs(const std::vector<Input>& inputs) {
  Packer packer;
  for (const Input& input : inputs)
    packer.put(input.path, input.name, input.mpp.value_or(0), input.mask, input.points);
  return packer.take();
}

std::vector<Input> unpack_inputs(std::string_view bytes) {
  std::vector<Input> inputs;
  for (Unpacker fields(bytes); !fields.done();) {
    Input input{fields.get<std::string>(), fields.get<std::string>(), fields.get<double>(),
                fields.get<std::string>(), fields.get<std::string>()};
    if (input.mpp == 0) input.mpp.reset();
    inputs.push_back(std::move(input));
  }
  return inputs;
}

}  // namespace oncoscale::io
