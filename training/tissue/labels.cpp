#include "training/tissue/labels.hpp"

#include <algorithm>
#include <set>

#include "classification/classifier.hpp"
#include "core/text.hpp"

namespace oncoscale::training {
namespace {

using classification::class_name;

bool goes_by_folder(const io::Input& input) {
  return input.label.empty() && input.store.empty();
}

io::fs::path folder_of(const io::Input& input) {
  return io::fs::absolute(input.path).lexically_normal().parent_path();
}

bool holds(const io::fs::path& folder, const io::fs::path& path) {
  return (path / "").string().starts_with((folder / "").string());
}

bool holds_results(const io::fs::path& folder) {
  std::error_code ignored;
  return std::ranges::any_of(
      io::fs::recursive_directory_iterator(folder, ignored),
      [](const io::fs::directory_entry& entry) { return entry.path().filename() == ".oncoscale"; });
}

}  // namespace

std::string own_label(const io::Input& input) {
  return class_name(goes_by_folder(input) ? folder_of(input).filename().string() : input.label);
}

Meaning meaning_of(const std::string& label) {
  static const std::set<std::string> kNegative{"normal",  "benign",  "negative",   "neg",
                                               "healthy", "control", "background", "other",
                                               "no",      "not",     "without"};
  static const std::set<std::string> kPositive{"tumour", "cancer", "malignant", "positive"};
  if (kNegative.contains(label.substr(0, label.find_first_of("_- "))) || label.starts_with("non"))
    return Meaning::negative;
  return kPositive.contains(label) ? Meaning::positive : Meaning::unknown;
}

void refuse_empty_classes(const std::vector<std::string>& arguments, const std::vector<io::Input>& inputs,
                          const io::fs::path& output) {
  std::set<io::fs::path> class_folders;
  std::set<std::string> labels;
  for (const io::Input& input : inputs) {
    if (goes_by_folder(input)) class_folders.insert(io::fs::path(input.path).parent_path());
    labels.insert(own_label(input));
  }
  std::error_code ignored;
  const io::fs::path real_output = io::fs::weakly_canonical(io::fs::absolute(output), ignored);
  for (const std::string& argument : arguments) {
    std::vector<io::fs::path> folders;
    for (const auto& entry : io::fs::directory_iterator(argument, ignored)) {
      if (entry.is_directory(ignored) && !holds(io::fs::weakly_canonical(entry, ignored), real_output))
        folders.push_back(entry);
    }
    if (std::ranges::none_of(folders,
                             [&](const io::fs::path& folder) { return class_folders.contains(folder); }))
      continue;
    for (const io::fs::path& folder : folders) {
      const std::string name = class_name(folder.filename().string());
      const auto below = class_folders.lower_bound(folder);
      const bool has_images = below != class_folders.end() && holds(folder, *below);
      if (!has_images && !labels.contains(name) && !name.starts_with('.') && !name.starts_with("__") &&
          !holds_results(folder))
        fail<UsageError>("the class '{}' is empty: {} holds no images. Fill the folder, or remove it", name,
                         folder.string());
    }
  }
}

void refuse_stray_labels(const std::vector<io::Input>& inputs) {
  std::set<std::string> stated;
  for (const io::Input& input : inputs) {
    if (!input.label.empty()) stated.insert(own_label(input));
  }
  bool folders_mean_something = false;
  std::set<std::string> above;  // the nearest name of a class on each path
  for (const io::Input& input : inputs) {
    if (!goes_by_folder(input)) continue;
    if (!stated.empty() && !stated.contains(own_label(input)))
      fail<UsageError>("{} has no label, though others do; give it one, or leave it out", input.path);
    io::fs::path folder = folder_of(input);
    while (folder.has_filename() && meaning_of(class_name(folder.filename().string())) == Meaning::unknown)
      folder = folder.parent_path();
    folders_mean_something = folders_mean_something || folder == folder_of(input);
    if (folder.has_filename()) above.insert(folder.filename());
  }
  if (above.size() > 1 && !folders_mean_something)
    fail<UsageError>(
        "a patch's class is its own folder, such as '{}', and not one above it, such as '{}'. Give a "
        "manifest with the columns path and label, whose rows may be folders, or confirm the classes with "
        "--classes",
        own_label(inputs.back()), *above.begin());
}

}  // namespace oncoscale::training
