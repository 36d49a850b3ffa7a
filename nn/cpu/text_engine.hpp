#pragma once

#include <memory>

#include "nn/text/engine.hpp"

namespace oncoscale::nn {

/// A text's results do not depend on the threads, or on what else is in its batch.
std::unique_ptr<TextEngine> make_cpu_text_engine(const TextShape& shape, int threads);

}  // namespace oncoscale::nn
