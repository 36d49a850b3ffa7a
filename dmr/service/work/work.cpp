#include "dmr/service/work/work.hpp"

#include <boost/algorithm/string/replace.hpp>

#include "core/log.hpp"
#include "core/text.hpp"
#include "dmr/device/haar.hpp"

namespace oncoscale::dmr::service {
namespace {

/// A message may quote a whole header.
constexpr std::size_t kLongestMessage = 1000;

/// The readers speak of paths and flags, which mean nothing in a browser.
std::string for_user(std::string message, const Workshop& workshop, const io::Json& order) {
  for (const auto& [flag, words] : {std::pair{"--input-format can name one", "choose its format"},
                                    {"--input-format", "the format"},
                                    {"--signal", "the signal"},
                                    {"--min-coverage", "the least coverage"},
                                    {"--density", "the density"}})
    boost::replace_all(message, flag, words);
  if (order.contains("settings"))
    boost::replace_all(message, workshop.data.upload(order.at("id")).string(),
                       order["settings"].value("file", ""));
  boost::replace_all(message, workshop.data.jobs().string(), "jobs");
  return message.size() > kLongestMessage ? message.substr(0, kLongestMessage) + "..." : message;
}

io::Json run_batch(const Task& task) {
  io::make_folders(task.results);
  const std::string kind = task.order.at("kind");
  io::Json outcome = kind == "sample"       ? import_sample(task)
                     : kind == "annotation" ? import_annotation(task)
                                            : analyse(task);
  if (outcome["result"].contains("warnings")) {
    for (io::Json& warning : outcome["result"]["warnings"])
      warning = for_user(warning, task.workshop, task.order);
  }
  std::int64_t bytes = 0;
  for (const auto& entry : io::fs::recursive_directory_iterator(task.results.parent_path())) {
    if (entry.is_regular_file()) bytes += static_cast<std::int64_t>(entry.file_size());
    io::sync_to_disk(entry.path());
  }
  io::sync_to_disk(task.results.parent_path());
  io::sync_to_disk(task.workshop.data.jobs());
  outcome["bytes"] = bytes;
  return outcome;
}

}  // namespace

Channel::Message carry_out(const Workshop& workshop, const io::Json& order, Progress& progress) {
  const Stopwatch watch;
  const bool is_view = order.at("kind") == "view";
  const Task task{workshop, order, progress,
                  is_view ? io::fs::path() : workshop.data.results(order.at("id"), order.at("attempts"))};
  Channel::Message message;
  try {
    if (is_view) message.body = view(task);
    message.head = is_view ? io::Json{{"result", true}} : run_batch(task);
  } catch (const Cancelled&) {
    message.head = {{"cancelled", true}};
  } catch (const GpuError& error) {
    // CUDA's errors outlast the job, so this process makes way for a new one, and the job is tried again.
    log_line(LogLevel::error, error.what());
    std::_Exit(EXIT_FAILURE);
  } catch (const std::bad_alloc&) {
    message.head = {{"error", "its daemon ran out of memory"}};
  } catch (const std::exception& error) {
    message.head = {{"error", for_user(error.what(), workshop, order)}};
  }
  if (std::error_code ignored; !is_view && !message.head.contains("result")) {
    io::fs::remove_all(task.results, ignored);
    io::fs::remove(task.results.parent_path(), ignored);  // if empty: the job may have been deleted meanwhile
  }
  message.head["seconds"] = watch.seconds();
  return message;
}

}  // namespace oncoscale::dmr::service
