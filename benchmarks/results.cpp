// From a map to files, on one thread. Items are samples of the map, or nuclei.

#include <benchmark/benchmark.h>

#include "core/random.hpp"
#include "detection/centroids.hpp"
#include "detection/detector.hpp"
#include "detection/outputs.hpp"
#include "detection/synthetic.hpp"
#include "nn/backend.hpp"

namespace oncoscale {
namespace {

void locate(benchmark::State& state, detection::Locate how) {
  const detection::Detector detector = detection::load_detector({});
  const Size map{512, 512};
  io::Image image(detector.dense.input_size(map));
  detection::SyntheticSlide{}.paint({2500, 1500, image.size.width, image.size.height}, image.view());
  std::vector<float> values(map.area());
  nn::make_cpu_backend(detector.dense, nn::Precision::fp32)
      ->make_engine()
      ->run(image.rgb.data(), map, values.data());
  while (state.KeepRunning())
    benchmark::DoNotOptimize(
        detection::locate_in_map({values.data(), whole(map)}, map, how, detector.threshold));
  state.SetItemsProcessed(state.iterations() * map.area());
}

std::vector<detection::Nucleus> scattered_nuclei() {
  Random random(0);
  std::vector<detection::Nucleus> nuclei(500'000);
  const auto position = [&] { return static_cast<double>(2 * random.below(16'000)) + 0.5; };
  for (detection::Nucleus& nucleus : nuclei)
    nucleus = detection::Nucleus::at({position(), position()}, static_cast<float>(random.uniform()));
  return nuclei;
}

void sort_nuclei(benchmark::State& state) {
  const std::vector<detection::Nucleus> nuclei = scattered_nuclei();
  while (state.KeepRunning()) {
    std::vector<detection::Nucleus> copy = nuclei;
    detection::sort_nuclei(copy);
  }
  state.SetItemsProcessed(state.iterations() * std::ssize(nuclei));
}

void write_text(benchmark::State& state, bool geojson) {
  std::vector<detection::Nucleus> nuclei = scattered_nuclei();
  detection::sort_nuclei(nuclei);
  const io::fs::path path = io::fs::temp_directory_path() / io::unique_name(io::kTemporary);
  while (state.KeepRunning()) {
    geojson ? detection::write_geojson(path, nuclei, {}) : detection::write_csv(path, nuclei);
    io::fs::remove(path);
  }
  state.SetItemsProcessed(state.iterations() * std::ssize(nuclei));
}

BENCHMARK_CAPTURE(locate, peaks, detection::Locate::peaks);
BENCHMARK_CAPTURE(locate, centroids, detection::Locate::centroids);
BENCHMARK(sort_nuclei);
BENCHMARK_CAPTURE(write_text, csv, false);
BENCHMARK_CAPTURE(write_text, geojson, true);

}  // namespace
}  // namespace oncoscale
