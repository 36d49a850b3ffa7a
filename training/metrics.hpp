#pragma once

#include <span>
#include <string>
#include <vector>

#include "io/json.hpp"

namespace oncoscale::training {

/// How well probabilities tell classes apart. Of two classes the second is the positive one; of more,
/// sensitivity, specificity and AUC are means over the classes that occur, each against the rest.
struct ClassScores {
  using Curve = std::vector<std::array<double, 2>>;

  /// `probabilities` is (labels, classes). The prediction is the most probable class.
  ClassScores(std::span<const std::int32_t> labels, std::span<const float> probabilities,
              std::int64_t classes);

  /// With the fields that docs/formats.md lists. A score that the data leaves undefined is null.
  [[nodiscard]] io::Json to_json(const std::vector<std::string>& names) const;

  std::vector<std::vector<std::int64_t>> confusion;  ///< by true class, and then predicted
  double loss = 0, accuracy = 0, sensitivity = 0, specificity = 0, auc = 0, macro_f1 = 0;
  std::vector<std::pair<std::int64_t, Curve>> roc;  ///< by class: false against true positive rate, thinned
};

}  // namespace oncoscale::training
