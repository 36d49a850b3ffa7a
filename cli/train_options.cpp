#include "cli/train_options.hpp"

#include "core/text.hpp"

namespace oncoscale::cli {

void add_training_options(Options& options, int kind) {
  options.add("licence", "TEXT", "written into the model");
  options.section("Learning");
  options.add("epochs", "N",
              fmt::format("passes over the data (default: {}, or more if there is little)",
                          (kind & kText) != 0 ? 10 : 30));
  options.add("batch", "N", "samples in a step: of all ranks under allreduce, of one worker under downpour");
  options.add("optimizer", "NAME", join(training::kMethodNames, ", "), "adam");
  options.add("learning-rate", "X", "at its peak (default: by model and optimizer)");
  options.add("schedule", "NAME", join(training::kScheduleNames, ", "), "cosine");
  options.add("momentum", "X", "of sgd and adam", "0.9");
  options.add("weight-decay", "X", "each step takes this times the learning rate off a weight");
  options.add("validations", "N", "in an epoch", "4");
  options.add("patience", "N",
              "stop after this many epochs without a better model (default: half of them, at least 10)");
  options.add("seed", "N", "decides the first weights, the split, the order and the augmentation", "0");
  options.add("checkpoint-every", "T", "the most work that a kill can cost", "30s");
  options.section("Sharing the work");
  options.add("strategy", "NAME", "downpour or allreduce (default: downpour on three ranks or more)");
  options.add("servers", "K", "ranks that each serve a slice of the parameters, under downpour", "1");
  options.add("staleness", "N",
              "drop a gradient if more updates were made while it was computed (default: twice the workers, "
              "at least 4)");
  options.add("gradients", "TYPE", "how they travel under downpour: fp32 or bf16", "fp32");
  add_job_options(options, kNetwork | kind);
}

training::TrainOptions read_training_options(const Options& options) {
  constexpr int kMany = 1'000'000;
  training::TrainOptions result{
      .optimiser = {.method =
                        static_cast<training::Method>(options.choice("optimizer", training::kMethodNames)),
                    .schedule =
                        static_cast<training::Schedule>(options.choice("schedule", training::kScheduleNames)),
                    .momentum = options.number("momentum", 0, 0.9999).value()},
      .rate = options.number("learning-rate", 1e-12, 1e30),
      .weight_decay = options.number("weight-decay", 0, 100),
      .epochs = options.integer("epochs", 1, kMany),
      .batch = options.integer("batch", 1, 65536),
      .patience = options.integer("patience", 1, kMany),
      .staleness = options.integer("staleness", 0, kMany),
      .validations = options.integer("validations", 1, 1000).value(),
      .servers = options.integer("servers", 1, 1024).value(),
      .bf16_gradients = options.choice("gradients", {"fp32", "bf16"}) == 1,
      .checkpoint_s = options.duration("checkpoint-every").value(),
      .seed = static_cast<std::uint64_t>(options.integer("seed", 0, 1 << 30).value()),
      .licence = options.text("licence")};
  if (options.text("strategy"))
    result.strategy = static_cast<training::Strategy>(options.choice("strategy", training::kStrategyNames));
  return result;
}

}  // namespace oncoscale::cli
