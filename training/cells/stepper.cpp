#include "training/cells/stepper.hpp"

#include "detection/candidates.hpp"
#include "detection/cells/segmenter.hpp"
#include "training/cells/loss.hpp"

namespace oncoscale::training {
namespace {

constexpr int64_t kPatchesPerCrop = 32;

class CellStepper : public Stepper {
 public:
  CellStepper(const NucleusTask& detector, nn::Backend* fixed, const nn::Graph& second, float earlier_weight,
              nn::Executor& executor, int64_t batch)
      : detector_(detector),
        batch_(batch),
        earlier_weight_(earlier_weight),
        patch_(second.patch),
        second_size_(second.parameters.values.size()),
        second_(second, executor, batch * kPatchesPerCrop, patch_, nn::Learner::Mode::train),
        maps_(batch * detector.samples().count.area()),
        pixels_(3 * batch * kPatchesPerCrop * patch_.area()),
        d_outputs_(batch * kPatchesPerCrop * second_.output_shape().size()) {
    if (earlier_weight > 0) {
      earlier_.emplace(second, executor, batch * kPatchesPerCrop, patch_, nn::Learner::Mode::infer);
      earlier_->set_parameters(second.parameters.values);
    }
    if (fixed != nullptr) {
      engine_ = fixed->make_engine();
    } else {
      first_.emplace(detector.model().graph, executor, batch, detector.crop(), nn::Learner::Mode::train);
      d_maps_.resize(batch * first_->output_shape().size());
    }
  }

  double step(std::span<const float> parameters, const Minibatch& batch, std::span<float> gradient,
              const nn::GradientSink& exchange) override {
    const std::size_t first_size = parameters.size() - second_size_;
    double loss = run_detector(parameters.first(first_size), batch, exchange.share);
    const std::vector<Patch> patches = choose_patches(batch);
    for (std::size_t i = 0; i < patches.size(); ++i)
      io::copy_pixels(crop_of(batch, patches[i].crop).part(patches[i].rect),
                      io::ImageView::packed(&pixels_[3 * i * patch_.area()], patch_));

    second_.set_parameters(parameters.last(second_size_));
    const std::span<const float> outputs = second_.forward(pixels_.data(), batch.seed);
    const std::size_t each = outputs.size() / patches.size();
    std::span<const float> earlier;  // only a batch with a dot needs it
    const float scale = exchange.share / static_cast<float>(patches.size());
    for (std::size_t i = 0; i < patches.size(); ++i) {
      const CellTarget& target = patches[i].target;
      const std::span<const float> own = outputs.subspan(i * each, each);
      const std::span<float> d_own = std::span(d_outputs_).subspan(i * each, each);
      loss += cell_loss(own, target, scale, d_own);
      if (!earlier_ || !target.cell || target.cell->outlined) continue;
      if (earlier.empty()) earlier = earlier_->forward(pixels_.data());
      loss += earlier_outline_loss(own, earlier.subspan(i * each, each), scale * earlier_weight_, d_own);
    }
    second_.backward(d_outputs_, gradient.last(second_size_), exchange);
    if (first_) first_->backward(d_maps_, gradient.first(first_size), exchange);
    return loss;
  }

 private:
  struct Patch {
    int64_t crop = 0;
    Rect rect;
    CellTarget target;
  };

  [[nodiscard]] io::ImageView crop_of(const Minibatch& batch, int64_t crop) const {
    return io::ImageView::packed(const_cast<std::uint8_t*>(&batch.inputs[3 * crop * detector_.crop().area()]),
                                 detector_.crop());
  }

  double run_detector(std::span<const float> parameters, const Minibatch& batch, float share) {
    const Size map = detector_.samples().count;
    if (!first_) {
      for (int64_t crop = 0; crop < batch_; ++crop)
        engine_->run(crop_of(batch, crop).data, map, &maps_[crop * map.area()]);
      return 0;
    }
    first_->set_parameters(parameters);
    const std::span<const float> outputs = first_->forward(batch.inputs.data(), batch.seed);
    const bool probabilities = detector_.model().graph.gives_probabilities;
    std::vector<float> run(outputs.size() / maps_.size());
    for (std::size_t i = 0; i < maps_.size(); ++i) {
      std::copy_n(&outputs[i * run.size()], run.size(), run.begin());
      if (!probabilities) nn::to_probabilities(run);
      maps_[i] = run[detector_.model().nucleus_class];
    }
    return nn::cross_entropy(outputs, probabilities, batch.targets, share / static_cast<double>(maps_.size()),
                             d_maps_);
  }

  /// The patch nearest to a point, if it lies in the crop.
  [[nodiscard]] std::optional<Patch> patch_at(int64_t crop, View::Point at,
                                              std::span<const TrueCell> cells) const {
    const View::Point middle{static_cast<double>(patch_.width - 1) / 2,
                             static_cast<double>(patch_.height - 1) / 2};
    const Rect rect{std::lrint(at[0] - middle[0] + 0.25), std::lrint(at[1] - middle[1] + 0.25), patch_.width,
                    patch_.height};
    if (intersect(rect, whole(detector_.crop())) != rect) return std::nullopt;
    return Patch{crop, rect,
                 CellTarget::of(static_cast<float>(static_cast<double>(rect.x) + middle[0]),
                                static_cast<float>(static_cast<double>(rect.y) + middle[1]), cells,
                                detector_.model().mpp)};
  }

  /// Of the candidates on one nucleus, the detector's best is right, and the others are duplicates.
  static void keep_one_for_each_nucleus(std::span<Patch> candidates) {
    std::map<std::size_t, CellTarget*> best;
    for (Patch& patch : candidates) {
      if (!patch.target.cell) continue;
      const auto [known, is_new] = best.try_emplace(patch.target.index, &patch.target);
      if (is_new) continue;
      CellTarget* weaker = &patch.target;
      if (weaker->prior > known->second->prior) std::swap(weaker, known->second);
      weaker->is_nucleus = false;
    }
  }

  /// Mostly candidates. The rest lie near annotated nuclei, so that there is something to learn before the
  /// detector finds any, and teach only outlines and types.
  [[nodiscard]] std::vector<Patch> choose_patches(const Minibatch& batch) const {
    const auto [map, step, first] = detector_.samples();
    const auto count = static_cast<std::size_t>(batch_ * kPatchesPerCrop);
    Random random(batch.seed);
    std::vector<Patch> candidates;
    std::vector<Patch> marked;
    Unpacker fields(batch.cells);
    for (int64_t crop = 0; crop < batch_; ++crop) {
      const auto cells = fields.get<std::vector<TrueCell>>();
      const std::span<const nn::Target> targets =
          std::span(batch.targets).subspan(crop * map.area(), map.area());
      const std::size_t first_of_crop = candidates.size();
      for (const detection::Spot& spot : detection::find_candidates(
               {&maps_[crop * map.area()], whole(map)}, whole(map).grown(-1), kCandidateThreshold)) {
        const bool counts = targets[std::lrint(spot.y) * map.width + std::lrint(spot.x)].weight > 0;
        const View::Point at{first[0] + spot.x * static_cast<double>(step.width),
                             first[1] + spot.y * static_cast<double>(step.height)};
        if (const std::optional<Patch> patch = counts ? patch_at(crop, at, cells) : std::nullopt)
          candidates.emplace_back(*patch).target.prior = detection::CellOutputs::prior(spot.score);
      }
      keep_one_for_each_nucleus(std::span(candidates).subspan(first_of_crop));
      if (std::ranges::max(targets, {}, &nn::Target::weight).weight == 0) continue;  // it could not be read
      for (const TrueCell& cell : cells) {
        if (const auto patch =
                patch_at(crop, {cell.x + random.uniform(-2, 2), cell.y + random.uniform(-2, 2)}, cells))
          marked.emplace_back(*patch).target.is_nucleus.reset();
      }
    }
    std::vector<Patch> chosen;
    const auto take = [&](const std::vector<Patch>& from, std::size_t most) {
      for (int64_t i = 0; i < std::ssize(from) && chosen.size() < most; ++i)
        chosen.push_back(from[shuffled(i, std::ssize(from), batch.seed)]);
    };
    take(candidates, count - count / 8);
    take(marked, count);
    if (chosen.empty()) chosen.push_back({0, whole(patch_)});
    for (std::size_t i = 0; chosen.size() < count; ++i) chosen.push_back(chosen[i]);
    return chosen;
  }

  const NucleusTask& detector_;
  int64_t batch_;
  float earlier_weight_;
  Size patch_;
  std::size_t second_size_;
  std::optional<nn::Learner> first_;
  std::unique_ptr<nn::Engine> engine_;  // instead, if the detector is fixed
  nn::Learner second_;
  std::optional<nn::Learner> earlier_;  // the second as it was at the start
  std::vector<float> maps_, d_maps_;
  std::vector<std::uint8_t> pixels_;
  std::vector<float> d_outputs_;
};

}  // namespace

std::unique_ptr<Stepper> make_cell_stepper(const NucleusTask& detector, nn::Backend* fixed,
                                           const nn::Graph& second, float earlier_weight,
                                           nn::Executor& executor, int64_t batch) {
  return std::make_unique<CellStepper>(detector, fixed, second, earlier_weight, executor, batch);
}

}  // namespace oncoscale::training
