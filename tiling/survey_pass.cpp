#include <mutex>

#include "core/crash_marker.hpp"
#include "core/hash.hpp"
#include "core/text.hpp"
#include "mpi/work_queue.hpp"
#include "tiling/job_context.hpp"

namespace oncoscale::tiling {
namespace {

constexpr int kMaxSurveyors = 8;  // each holds an overview
constexpr double kMaxUnsavedSeconds = 20;

Bytes outcome_message(const Outcome& outcome) {
  return pack(true, outcome.pack());
}

/// Takes one input from nothing, or from wherever an earlier run left it, to a list of the tiles still to do.
class Surveyor {
 public:
  Surveyor(JobContext& job, const mpi::WorkQueue& queue, const std::atomic<int>& surveyors, int64_t item)
      : job_(job),
        queue_(queue),
        surveyors_(surveyors),
        item_(item),
        input_(job.inputs[item]),
        state_(job.state_of(item)) {}

  /// The message for rank 0; empty if the job stopped first.
  std::optional<Bytes> run() {
    const io::FileFingerprint file = io::fingerprint_file(io::main_file(input_.path));
    identity_ = {file.content, hash_bytes(io::fs::weakly_canonical(io::fs::absolute(input_.path)).string()),
                 hash_bytes(job_.settings)};
    io::make_folders(state_.folder());
    state_.remove_temporaries();
    marker_ = state_.crash_marker(identity_);
    if (job_.options.retry_failed) io::fs::remove(marker_);
    if (io::fs::exists(marker_)) {
      return outcome_message(
          {State::set_aside,
           "decoding it crashed an earlier run, so it is set aside; --retry-failed tries it again"});
    }

    const CrashMarker marker(marker_);
    const std::unique_ptr<io::Slide> slide = io::open_slide(input_.path);
    const io::KnownMpp mpp = io::resolve_mpp(slide->info(), input_.mpp, job_.options.mpp);
    identity_.results = hash_bytes(pack(file, mpp.mpp, mask_fingerprint(), job_.settings));
    identity_.work = hash_bytes(pack(identity_.results, job_.description.suffixes));
    if (const std::optional<Outcome> earlier = earlier_outcome()) {
      state_.remove_work();
      return outcome_message(*earlier);
    }

    if (auto stored = state_.survey(); stored && stored->first.work == identity_.work)
      return work_message(*slide, stored->second);
    const std::optional<Survey> fresh = survey(*slide, mpp);
    if (!fresh) return std::nullopt;
    state_.remove_work();
    state_.store_survey(identity_, *fresh);
    return work_message(*slide, *fresh);
  }

 private:
  [[nodiscard]] io::FileFingerprint mask_fingerprint() const try {
    return input_.mask.empty() || !job_.options.mask ? io::FileFingerprint{}
                                                     : io::fingerprint_file(input_.mask);
  } catch (const Error& error) {
    fail("its mask {}: {}", input_.mask, error.what());
  }

  /// If the outputs are all there and current. Otherwise checks, before any work, that they could be written.
  [[nodiscard]] std::optional<Outcome> earlier_outcome() const {
    const io::OutputSet outputs = state_.outputs();
    const std::vector<std::string>& suffixes = job_.description.suffixes;
    const auto is_there = [&](const std::string& suffix) { return outputs.has(input_.name + suffix); };
    if (std::optional<Receipt> receipt = Receipt::of(outputs)) {
      const bool retry = job_.options.retry_failed && receipt->outcome.state == State::partial;
      if (receipt->identity.results == identity_.results && std::ranges::all_of(suffixes, is_there) &&
          !retry) {
        receipt->outcome.from_earlier_run = true;
        return receipt->outcome;
      }
      const bool another_slide =
          receipt->identity.content != identity_.content && receipt->identity.path != identity_.path;
      const bool would_replace = std::ranges::any_of(suffixes, is_there) && !job_.options.overwrite;
      if (would_replace && receipt->identity.settings != identity_.settings)
        fail("its results in the output folder are of other settings; pass --overwrite to redo them");
      if (would_replace && another_slide) {
        fail(
            "the output folder has the results of another slide named {}; use another folder, give this one "
            "a name in a "
            "manifest, or pass --overwrite",
            input_.name);
      }
    }
    for (const std::string& suffix : suffixes) outputs.require_free(input_.name + suffix);
    return std::nullopt;
  }

  std::optional<Survey> survey(const io::Slide& slide, const io::KnownMpp& mpp) {
    const TileSpec& spec = job_.description.tiles;
    Survey survey = begin_survey(slide.info(), mpp, spec);
    Overview overview(slide, mpp.mpp);
    static std::mutex large_pieces;
    std::unique_lock one_at_a_time(large_pieces, std::defer_lock);
    if (overview.cache_bytes() > kCacheBytes) one_at_a_time.lock();
    overview.restore(state_.overview(identity_));
    for (Stopwatch unsaved; !overview.complete();) {
      if (queue_.ended() || unsaved.seconds() > kMaxUnsavedSeconds) {
        state_.store_overview(identity_, overview.save());
        unsaved.restart();
        if (queue_.ended()) return std::nullopt;
      }
      overview.advance(std::max(1, job_.plan.threads / surveyors_), [&](const std::function<void()>& read) {
        const CrashMarker marker(marker_);
        const StageTimer timer(job_.times, "survey");
        read();
      });
    }
    const StageTimer timer(job_.times, "survey");
    finish_survey(survey, slide.info(), overview, spec,
                  {job_.options.mask, input_.mask, job_.is_pictured(item_)});
    return survey;
  }

  Bytes work_message(const io::Slide& slide, const Survey& survey) {
    Journal journal(state_.folder(), std::ssize(survey.tiles));
    std::vector<std::string> segments;
    for (const std::string& name : state_.segments()) {
      if (journal.add_segment(name, job_.options.retry_failed)) {
        segments.push_back(name);
      } else {
        state_.remove(name);
      }
    }
    std::vector<mpi::Span> spans;
    for (int64_t index = 0; index < journal.size(); ++index) {
      if (journal.has(index)) continue;
      if (spans.empty() || spans.back().end != index) spans.push_back({item_, index, index});
      ++spans.back().end;
    }
    // Only a first guess, which stealing corrects: a tile costs its network, and a third more for each time
    // its own pixels that must be decoded. A small image has one small tile.
    const int64_t side = job_.description.tiles.side;
    const double filled =
        static_cast<double>(intersect(whole(survey.scale.size), {0, 0, side, side}).size().area()) /
        static_cast<double>(side * side);
    const double decoding = slide.info().decoder.starts_with("OpenSlide") ? 1.5 : 0.3;
    const double cost = (0.1 + filled) * (1 + decoding * survey.scale.factor_x * survey.scale.factor_y);
    return pack(false, spans, cost, segments);
  }

  JobContext& job_;
  const mpi::WorkQueue& queue_;
  const std::atomic<int>& surveyors_;
  int64_t item_;
  const io::Input& input_;
  SlideState state_;
  Identity identity_;
  std::string marker_;
};

}  // namespace

std::optional<std::vector<mpi::Work>> run_survey_pass(JobContext& job) {
  std::vector<mpi::Work> left;
  mpi::WorkQueue::Plan plan{.unit_name = "slides surveyed"};
  for (int64_t item = 0; job.comm.is_root() && item < std::ssize(job.inputs); ++item)
    plan.work.push_back({item, {{item, 0, 1}}});
  plan.on_result = [&](int64_t item, std::string_view message) {
    Unpacker fields(message);
    if (fields.get<bool>()) return job.record(item, Outcome::unpack(fields.get<std::string_view>()));
    left.push_back({item, fields.get<std::vector<mpi::Span>>(), fields.get<double>(),
                    fields.get<std::vector<std::string>>()});
  };

  const int threads = std::min(job.plan.threads, kMaxSurveyors);
  mpi::WorkQueue queue(job.comm, job.main, threads);
  std::atomic<int> surveyors = 0;
  Crew crew([&](const std::exception_ptr& error) { queue.abandon(error); });
  crew.start(threads, [&] {
    while (const auto unit = queue.take()) {
      std::optional<Bytes> message;
      ++surveyors;
      if (const auto failure =
              failure_of([&] { message = Surveyor(job, queue, surveyors, unit->item).run(); })) {
        job.state_of(unit->item).remove_if_empty();
        message = outcome_message(*failure);
      }
      --surveyors;
      queue.release(*unit);
      if (message) queue.settle(unit->item, *message);
    }
  });
  if (!queue.serve(std::move(plan), [&] { return crew.running(); })) return std::nullopt;
  std::ranges::sort(left, {}, &mpi::Work::item);
  return left;
}

}  // namespace oncoscale::tiling
