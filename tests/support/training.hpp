#pragma once

#include "tests/support/command.hpp"
#include "tests/support/slides.hpp"

namespace oncoscale::test {

/// A test of `oncoscale train`, on synthetic tissue at 0.5 microns per pixel.
class Training : public Command {
 protected:
  /// In the folder "nuclei": PNG files, each with a table of its nuclei.
  void make_nuclei(int images, int64_t side = 160);
  /// In the folder "patches": "tumour" is stained more deeply than "normal".
  void make_patches(int each);
  /// Normal on the left and tumour on the right.
  static io::Image half_tumour(Size size);

  /// `options` replace those that make a run short.
  static Words nuclei(const std::string& output, const Words& options = {});
  static Words tissue(const std::string& output, const Words& options = {});

  [[nodiscard]] io::Json metrics(const fs::path& output) const;
  [[nodiscard]] io::Json progress(const fs::path& output) const { return record(output)["training"]; }
  /// Of the last step.
  [[nodiscard]] std::vector<float> parameters(const fs::path& output) const;
};

}  // namespace oncoscale::test
