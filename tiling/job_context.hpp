#pragma once

// What the passes and the reports of one slide job share.

#include "core/threads.hpp"
#include "mpi/dealer.hpp"
#include "tiling/slide_job.hpp"

namespace oncoscale::tiling {

struct ThreadPlan {
  int threads = 1, lanes = 1, readers = 1;
  int cpu_slots = 0;  ///< of the CpuGate
};

struct JobContext {
  const mpi::Comm& comm;
  const JobOptions& options;
  const std::vector<io::Input>& inputs;
  Application& application;
  Application::Description description;
  std::string settings;  ///< as JSON
  ThreadPlan plan;

  JobState state{options.output};
  MainThread main;
  CpuGate gate{plan.cpu_slots};
  io::TileCache cache{kCacheBytes};
  StageTimes times;
  std::atomic<int64_t> tiles_computed = 0;
  std::vector<Outcome> outcomes;  ///< on rank 0, one an input

  [[nodiscard]] SlideState state_of(int64_t input) const { return {state, inputs[input].name}; }
  [[nodiscard]] bool is_pictured(int64_t input) const { return input < options.pictured_slides; }
  /// On rank 0: stores an input's outcome, and logs it.
  void record(int64_t input, Outcome outcome);
};

/// Runs a step on one input. An error that is the input's own comes back as a failed outcome; others are
/// thrown.
std::optional<Outcome> failure_of(const std::function<void()>& step);

/// Collective. Surveys the inputs that have no survey, and records those that are already done or cannot be.
/// Gives rank 0 the work that is left; empty after a stop request.
std::optional<std::vector<mpi::Work>> run_survey_pass(JobContext& job);

/// Collective. Computes the tiles and finishes the slides. False after a stop request.
bool run_tile_pass(JobContext& job, std::vector<mpi::Work> work);

struct RankRecord {
  std::string host, device;
  ThreadPlan plan;
  int64_t tiles = 0, source_tiles_decoded = 0, peak_memory_bytes = 0;
  StageTimes::Totals stages;
};

/// A job at its end, as rank 0 sees it.
struct JobSummary {
  JobEnd end = JobEnd::failed;
  std::string error;
  double elapsed_s = 0;
  std::vector<RankRecord> ranks;
  int64_t finished = 0, failed = 0, found = 0;
  double tissue_mm2 = 0;

  /// Summed over the ranks, in the order that a slide meets them.
  [[nodiscard]] std::vector<std::pair<std::string, StageTime>> stages() const;
};

void write_run_record(const io::fs::path& path, const JobContext& job, const JobSummary& summary);
void write_job_report(const io::fs::path& path, const JobContext& job, const JobSummary& summary,
                      io::OutputSet& outputs);

}  // namespace oncoscale::tiling
