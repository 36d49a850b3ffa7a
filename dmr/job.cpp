// Samples are shared out to be parsed, rank 0 learns their noise, and pieces of the genome are shared out to
// be searched. Each step's results pass through the output folder, and are what a killed job resumes from.
#include "dmr/job.hpp"

#include <nlohmann/json.hpp>

#include "core/hash.hpp"
#include "core/log.hpp"
#include "dmr/outputs.hpp"
#include "dmr/report.hpp"
#include "io/sealed.hpp"
#include "mpi/share.hpp"
#include "tiling/job_record.hpp"

namespace oncoscale::dmr {

namespace {

constexpr const char* kBed = "dmrs.bed";
constexpr const char* kTable = "dmrs.tsv";
constexpr const char* kGff = "dmrs.gff3";
constexpr std::array kTracks{"case.bedGraph", "control.bedGraph"};
constexpr int64_t kCallsPerTask = 200'000;
constexpr int64_t kLearningCalls = 20'000'000, kLearningSites = 200'000;
constexpr double kGpuStartSeconds = 1;

io::Json describe(const std::vector<Sample>& samples, const DmrOptions& options) {
  io::Json settings{{"command", "dmr"}, {"method", options.dhunter ? "dhunter" : "scan"}};
  for (const Sample& sample : samples) settings[sample.is_case ? "cases" : "controls"].push_back(sample.name);
  settings.update({{"signal", options.signal == Signal::mc ? "mc" : "hmc"},
                   {"strands", options.rules.fold_strands ? "fold" : "keep"},
                   {"min_coverage", options.rules.least_coverage}});
  if (const auto& rule = options.dhunter) {
    settings.update({{"level", rule->level},
                     {"threshold", rule->threshold},
                     {"density", rule->density},
                     {"min_samples", rule->samples}});
  } else {
    settings.update({{"fdr", options.fdr},
                     {"min_difference", options.scan.least_difference},
                     {"min_cpgs", options.scan.fewest_cpgs},
                     {"max_gap", options.scan.widest_gap}});
  }
  return settings;
}

class Analysis {
 public:
  Analysis(tiling::JobRecord& job, const mpi::Placement& placement, const tiling::ComputeRequest& compute,
           const std::vector<Sample>& samples, const DmrOptions& options)
      : job_(job), placement_(placement), compute_(compute), samples_(samples), options_(options) {}

  /// Collective.
  void prepare() {
    on_root([&] {
      if (options_.genes) genes_.emplace(*options_.genes);
      job_.claim_folder(job_.settings);
      io::make_folders(folder_);
    });
    tiling::require_shared(job_.comm, folder_, "the output folder");
  }

  /// Collective. False after a stop request.
  bool run() {
    if (!read_samples()) return false;
    noise_ = Unpacker(job_.comm.from_root([&] { return pack(learn()); })).get<Noise>();
    if (options_.dhunter) choose_gpu();
    plan_tasks();
    if (!share(std::ssize(tasks_) - 1, "pieces of the genome",
               [&](int64_t task, const auto&) { return search(task); }))
      return false;
    on_root([&] { gather(); });
    return true;
  }

  void summarise(io::OutputSet& outputs, io::Report& report) const {
    if (!findings_) return job_.keep_earlier_outputs(outputs, report);
    write_bed(outputs.stage(kBed), *findings_);
    write_table(outputs.stage(kTable), *findings_);
    write_gff(outputs.stage(kGff), *findings_);
    for (std::size_t i = 0; i < kTracks.size(); ++i) io::rename_file(tracks_[i], outputs.stage(kTracks[i]));
    add_findings(report, *findings_, parts_);
  }

  void amend(io::Json& record) const {
    if (findings_)
      record.update({{"regions", findings_->called.size()},
                     {"shared_sites", findings_->shared_sites},
                     {"warnings", findings_->warnings}});
  }

  void tidy() const {
    if (std::error_code ignored; findings_) io::fs::remove_all(folder_, ignored);
  }

 private:
  void on_root(const std::function<void()>& step) const {
    job_.comm.together([&] {
      if (job_.comm.is_root()) step();
    });
  }

  std::optional<std::vector<Bytes>> share(int64_t count, const std::string& name,
                                          const mpi::SharedStep& step) {
    return mpi::share(job_.comm, job_.main, job_.plan.threads, count, name, step);
  }

  bool read_samples() {
    const auto indices =
        share(std::ssize(samples_), "samples read", [&](int64_t i, const std::function<bool()>& stopped) {
          const StageTimer timer(job_.times, "read");
          return Spill::make(samples_[i], options_.signal, folder_, stopped);
        });
    if (!indices) return false;
    const Bytes names = job_.comm.broadcast(pack(*indices));
    identity_ = hash_bytes(names, hash_bytes(job_.settings));
    job_.comm.together([&] {
      std::vector<Spill> spills;
      for (const std::string& name : Unpacker(names).get<std::vector<std::string>>())
        spills.push_back(stored(Spill::open(folder_ / name)));
      study_.emplace(samples_, std::move(spills), options_.rules);
    });
    return true;
  }

  template <class T>
  [[nodiscard]] T stored(std::optional<T> work) const {
    if (!work) fail("work has gone from {}; is another job using this output folder?", folder_.string());
    return std::move(*work);
  }

  Noise learn() {
    const StageTimer timer(job_.times, "learn");
    parts_ = study().load_some(std::min(kLearningSites, kLearningCalls / std::ssize(samples_)));
    if (parts_.empty() && !(options_.dhunter && options_.rules.least_coverage > 1)) refuse_disjoint_groups();
    return options_.dhunter ? Noise() : learn_noise(parts_, options_.scan.widest_gap);
  }

  [[noreturn]] void refuse_disjoint_groups() const {
    const auto start_of = [&](std::size_t i) {
      const Spill& spill = study().spills()[i];
      return fmt::format("{} ({}) starts at {}:{}", samples_[i].path, spill.reading.format,
                         spill.contigs[0].name, spill.contigs[0].first + 1);
    };
    fail(
        "the cases and the controls have no sites in common{}: {}, and {}; check their genomes and "
        "--input-format",
        options_.rules.least_coverage > 1 ? " that reach --min-coverage" : "", start_of(0),
        start_of(study().cases()));
  }

  /// Both devices give the same bits, so each rank chooses for itself.
  void choose_gpu() {
    job_.comm.together([&] {
      if (compute_.device == tiling::Device::cpu) return;
      const auto& pieces = study().pieces();
      const auto largest = std::ranges::max_element(pieces, {}, &Study::Piece::calls);
      const SparseSignals signals =
          to_signals(study().load(largest - pieces.begin()), 0, options_.dhunter->level);
      const auto seconds = [](const auto& transform) {
        const Stopwatch watch;
        if (transform().empty()) return 0.0;
        return watch.seconds();
      };
      double share = 0;  // of this thread's work, in pieces like that one
      for (const Study::Piece& piece : pieces)
        share += static_cast<double>(piece.calls) /
                 static_cast<double>(largest->calls * job_.comm.size() * job_.plan.threads);
      const double on_processor = share * seconds([&] { return haar_on_processor(signals); });
      if (!compute_.device && on_processor < kGpuStartSeconds) return;
      const nn::Gpus gpus = nn::find_gpus();
      if (compute_.device && gpus.count == 0) fail("--device cuda: {}", gpus.why_none);
      if (gpus.count == 0) return;
      const auto on_gpu = [&] { return haar_on_gpu(signals, placement_.gpu(gpus.count)); };
      on_gpu();  // which starts it
      if (!compute_.device && share * seconds(on_gpu) >= on_processor) return;
      gpu_ = placement_.gpu(gpus.count);
      job_.description.device = fmt::format("cuda:{}", *gpu_);
    });
  }

  /// Small contigs go many to a task.
  void plan_tasks() {
    int64_t calls = kCallsPerTask;
    for (int64_t piece = 0; piece < std::ssize(study().pieces()); calls += study().pieces()[piece++].calls) {
      if (calls < kCallsPerTask) continue;
      tasks_.push_back(piece);
      calls = 0;
    }
    tasks_.push_back(std::ssize(study().pieces()));
  }

  [[nodiscard]] io::fs::path path_of(int64_t task) const {
    return folder_ / fmt::format("{}-{}", to_hex(identity_), task);
  }

  Bytes search(int64_t task) {
    if (io::read_sealed(path_of(task))) return {};
    const StageTimer timer(job_.times, "scan");
    Regions regions;
    double tests = 0;
    std::vector<int64_t> repeats(samples_.size());
    Packer tracks;
    for (int64_t piece = tasks_[task]; piece < tasks_[task + 1]; ++piece) {
      const Sites sites = study().load(piece, repeats);
      tests += options_.dhunter ? static_cast<double>(hunt(sites, study().contigs()[sites.contig].first,
                                                           *options_.dhunter, gpu_, regions))
                                : scan(sites, noise_, options_.scan, regions);
      TrackPiece(sites).pack(tracks);
    }
    io::write_sealed(path_of(task), pack(regions.list, regions.counts, tests, repeats) + tracks.take(),
                     false);
    ++job_.tiles_computed;
    return {};
  }

  void gather() {
    const StageTimer timer(job_.times, "write");
    Findings findings{study(), genes_ ? &*genes_ : nullptr};
    Regions& all = findings.candidates;
    double tests = 0;
    std::vector<int64_t> repeats(samples_.size());
    for (io::fs::path& track : tracks_) track = job_.state.folder() / io::unique_name(io::kTemporary);
    std::array tracks{TrackFile(tracks_[0], true), TrackFile(tracks_[1], false)};
    for (int64_t task = 0; task + 1 < std::ssize(tasks_); ++task) {
      const Bytes bytes = stored(io::read_sealed(path_of(task)));
      Unpacker fields(bytes);
      std::ranges::copy(fields.get<std::vector<Region>>(), std::back_inserter(all.list));
      std::ranges::copy(fields.get<std::vector<Counts>>(), std::back_inserter(all.counts));
      tests += fields.get<double>();
      std::ranges::transform(repeats, fields.get<std::vector<int64_t>>(), repeats.begin(), std::plus());
      while (!fields.done()) {
        const TrackPiece piece(fields);
        findings.shared_sites += piece.shared();
        for (TrackFile& track : tracks) track.add(study().contigs()[piece.contig].name, piece);
      }
    }
    for (TrackFile& track : tracks) track.close();

    if (options_.dhunter) all = join_touching(all, study().cases());
    if (!options_.dhunter) assign_q(all.list, tests);
    for (std::size_t i = 0; i < all.list.size(); ++i) {
      if (options_.dhunter || all.list[i].q <= options_.fdr) findings.called.push_back(i);
    }
    findings.has_p = !options_.dhunter && noise_.has_replicates;
    findings.warnings = warnings(tests);
    for (int64_t i = 0; i < std::ssize(samples_); ++i) record_sample(i, repeats[i]);
    for (const std::string& warning : findings.warnings) log_warning("{}", warning);
    log_info("{}{}, among {} that both groups cover", counted(std::ssize(findings.called), "region"),
             findings.has_p ? fmt::format(" at a false discovery rate of {}", options_.fdr) : "",
             counted(findings.shared_sites, "site"));
    findings_.emplace(std::move(findings));
  }

  [[nodiscard]] std::vector<std::string> warnings(double tests) const {
    std::vector<std::string> all;
    if (options_.dhunter) {
      all.emplace_back(
          "dhunter's rule has no error control, and can find as many regions between replicates as between "
          "groups");
      if (tests < 100)
        all.push_back(
            fmt::format("only {} had enough covered sites to test; lower --min-coverage or --density",
                        counted(std::llround(tests), "window")));
    } else if (!noise_.has_replicates) {
      all.emplace_back(
          "with no replicates, the variance between samples cannot be estimated, so neither can p-values or "
          "the false discovery rate; these regions exceed the noise of reads, but may be no more than "
          "differences between individuals");
    } else if (study().cases() == 1 || study().cases() + 1 == std::ssize(samples_)) {
      all.emplace_back(
          "one group has a single sample, so its variance cannot be estimated, and is taken to be the "
          "other's");
    }
    if (genes_ && std::ranges::none_of(study().contigs(),
                                       [&](const Spill::Contig& contig) { return genes_->has(contig.name); }))
      all.push_back(fmt::format("{} has no gene on any of the samples' contigs; is it of the same genome?",
                                *options_.genes));
    return all;
  }

  void record_sample(int64_t i, int64_t repeats) {
    const Spill& spill = study().spills()[i];
    tiling::Outcome outcome{tiling::State::done, "", spill.reading.warnings, spill.reading.format};
    outcome.figures.found = spill.totals.calls;
    if (repeats > 0)
      outcome.warnings.push_back(fmt::format("{} a position, and the reads were added up",
                                             counted(repeats, "row repeats", "rows repeat")));
    if (!spill.reading.has_counts)
      outcome.warnings.push_back(fmt::format(
          "it has levels but no counts, so every site is weighted as {} reads", kNominalCoverage));
    job_.record(i, std::move(outcome));
  }

  [[nodiscard]] const Study& study() const { return study_.value(); }

  tiling::JobRecord& job_;
  const mpi::Placement& placement_;
  const tiling::ComputeRequest& compute_;
  const std::vector<Sample>& samples_;
  const DmrOptions& options_;
  io::fs::path folder_ = job_.state.folder() / "dmr";
  std::uint64_t identity_ = 0;  // of all that a task's result depends on
  std::optional<Study> study_;
  Noise noise_;
  std::optional<int> gpu_;
  std::vector<int64_t> tasks_;  // the first piece of each, and then the number of pieces

  // On rank 0.
  std::optional<Genes> genes_;
  std::vector<Sites> parts_;
  std::array<io::fs::path, 2> tracks_;
  std::optional<Findings> findings_;
};

}  // namespace

tiling::JobEnd find_regions(const mpi::Comm& comm, const mpi::Placement& placement,
                            const tiling::JobOptions& job_options, const tiling::ComputeRequest& compute,
                            const std::vector<Sample>& samples, const DmrOptions& options) {
  std::vector<io::Input> inputs;
  for (const Sample& sample : samples) inputs.push_back({sample.path, sample.name});
  const int threads = job_options.threads.value_or(placement.cores);
  tiling::JobRecord job{comm,
                        job_options,
                        inputs,
                        {.command = "dmr",
                         .title = "Differentially methylated regions",
                         .thing = "call",
                         .things = "calls",
                         .job_outputs = {kBed, kTable, kGff, kTracks[0], kTracks[1]},
                         .device = "cpu",
                         .lists_slides = false,
                         .of_images = false,
                         .units = "Pieces"},
                        io::json_text(describe(samples, options)),
                        {threads, threads, 0}};
  Analysis analysis(job, placement, compute, samples, options);
  analysis.prepare();
  job.summarise = [&](io::OutputSet& outputs, io::Report& report) { analysis.summarise(outputs, report); };
  job.amend_record = [&](io::Json& record) { analysis.amend(record); };
  job.publish = [&] { analysis.tidy(); };
  return tiling::run_and_report(job, placement, [&] { return analysis.run(); });
}

}  // namespace oncoscale::dmr
