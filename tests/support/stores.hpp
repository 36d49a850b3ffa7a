#pragma once

#include "io/store/tile_store.hpp"
#include "tests/support/command.hpp"
#include "tests/support/slides.hpp"

namespace oncoscale::test {

/// Every tile of a store in order, as "SLIDE X,Y LABEL CHECKSUM", each read from its part. How they are split
/// into parts does not show.
std::vector<std::string> tiles_of(const fs::path& store);

/// The rows of all parts together, which is more than the store has if a tile was written twice.
int64_t rows_in_parts(const fs::path& store);

/// A test of `oncoscale tile`.
class Tiling : public Command {
 protected:
  /// In the folder "in", with JPEG tiles of 64 pixels.
  fs::path make_slide(const std::string& name, Size size = {300, 200});
  static Words tile(const std::string& output, const Words& options = {}, const std::string& input = "in");
  /// The tiles of an undisturbed run.
  std::vector<std::string> clean(const Words& options = {});

 private:
  std::uint64_t seed_ = 0;
};

}  // namespace oncoscale::test
