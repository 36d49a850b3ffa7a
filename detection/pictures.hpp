#pragma once

#include <span>

#include "detection/nucleus.hpp"
#include "tiling/application.hpp"

namespace oncoscale::detection {

/// A density map, and full-resolution views of a dense, a typical and a sparse spot with the nuclei marked.
std::vector<io::Picture> draw_pictures(const tiling::SurveyedSlide& slide, io::TileCache& cache,
                                       std::span<const Nucleus> nuclei);

}  // namespace oncoscale::detection
