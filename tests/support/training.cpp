#include "tests/support/training.hpp"

#include "detection/synthetic.hpp"
#include "training/checkpoint.hpp"

namespace oncoscale::test {

namespace {

constexpr int64_t kInside = 3000;

void paint(bool tumour, std::uint64_t seed, const io::ImageView& out) {
  detection::SyntheticSlide{.size = {8192, 8192}, .seed = seed, .stain = tumour ? 1 : 0.5}.paint(
      {kInside, kInside, out.size.width, out.size.height}, out);
}

Words with_defaults(Words words, const Words& defaults) {
  for (std::size_t i = 0; i < defaults.size(); i += 2) {
    if (std::ranges::count(words, defaults[i]) == 0)
      words.insert(words.end(), {defaults[i], defaults[i + 1]});
  }
  return words;
}

}  // namespace

void Training::make_nuclei(int images, int64_t side) {
  const detection::SyntheticSlide slide{.size = {8192, 8192}};
  const std::vector<Level0Point> all = slide.nuclei();
  for (int64_t i = 0; i < images; ++i) {
    const Rect rect{kInside + i * side, kInside, side, side};
    io::Image image(rect.size());
    slide.paint(rect, image.view());
    std::string table = "x,y\n";
    for (const Level0Point at : all) {
      const double x = at.x - static_cast<double>(rect.x);
      const double y = at.y - static_cast<double>(rect.y);
      if (std::min(x, y) >= 0 && std::max(x, y) <= static_cast<double>(side - 1))
        table += fmt::format("{},{}\n", x, y);
    }
    put(fmt::format("nuclei/{}.png", i), io::encode_png(image));
    put(fmt::format("nuclei/{}.csv", i), table);
  }
}

void Training::make_patches(int each) {
  io::Image image({16, 16});
  for (int i = 0; i < 2 * each; ++i) {
    paint(i < each, i, image.view());
    put(fmt::format("patches/{}/{}.png", i < each ? "tumour" : "normal", i), io::encode_png(image));
  }
}

io::Image Training::half_tumour(Size size) {
  io::Image image(size);
  for (const int64_t half : {0, 1})
    paint(half == 1, 1000, image.view().part({half * size.width / 2, 0, size.width / 2, size.height}));
  return image;
}

Words Training::nuclei(const std::string& output, const Words& options) {
  return with_defaults(
      Words{"train", "nuclei", "nuclei", "-o", output} + options,
      {"--mpp", "0.5", "--epochs", "4", "--batch", "2", "--validations", "1", "--threads", "1"});
}

Words Training::tissue(const std::string& output, const Words& options) {
  return with_defaults(
      Words{"train", "tissue", "patches", "-o", output} + options,
      {"--mpp", "0.5", "--epochs", "10", "--batch", "8", "--augment", "turns,mirrors", "--threads", "1"});
}

io::Json Training::metrics(const fs::path& output) const {
  return io::Json::parse(contents(at(output) / "metrics.json"));
}

std::vector<float> Training::parameters(const fs::path& output) const {
  return training::read_checkpoint(at(output)).value().snapshot.weights.parameters;
}

}  // namespace oncoscale::test
