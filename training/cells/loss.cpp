#include "training/cells/loss.hpp"

#include <numbers>
#include <numeric>

#include "detection/cells/segmenter.hpp"
#include "detection/matching.hpp"

namespace oncoscale::training {
namespace {

using detection::CellOutputs;
using detection::kRays;

constexpr float kOutlineWeight = 6, kCentreWeight = 1, kTypeWeight = 0.7F;

/// The absolute value, rounded off within a quarter of a pixel, and its slope.
std::pair<float, float> soft_distance(float error) {
  const float value = std::sqrt(error * error + 1.0F / 16);
  return {value, error / value};
}

/// Each ray's end is held to the true edge, wherever the centre was put. Errors count against the nucleus's
/// size, as they do in an IoU.
double outline_loss(std::span<const float> outputs, const TrueCell& cell, float scale,
                    std::span<float> d_outputs) {
  scale /= 1 + std::accumulate(cell.rays.begin(), cell.rays.end(), 0.0F) / kRays;
  const std::array off{CellOutputs::kOffsetScale * outputs[CellOutputs::kOffsetX] - cell.x,
                       CellOutputs::kOffsetScale * outputs[CellOutputs::kOffsetY] - cell.y};
  double loss = 0;
  for (int axis = 0; axis < 2; ++axis) {
    const auto [value, slope] = soft_distance(off[axis]);
    loss += scale * kCentreWeight * value;
    d_outputs[CellOutputs::kOffsetX + axis] = scale * kCentreWeight * slope * CellOutputs::kOffsetScale;
  }
  const detection::RayDirections& along = detection::ray_directions();
  const float weight = scale * kOutlineWeight / kRays;
  for (int k = 0; k < kRays; ++k) {
    const float ray = CellOutputs::kUsualRay + CellOutputs::kRayScale * outputs[CellOutputs::kFirstRay + k];
    const auto [value, slope] = soft_distance(ray + off[0] * along.x[k] + off[1] * along.y[k] - cell.rays[k]);
    loss += weight * value;
    d_outputs[CellOutputs::kFirstRay + k] = weight * slope * CellOutputs::kRayScale;
    d_outputs[CellOutputs::kOffsetX] += weight * slope * along.x[k] * CellOutputs::kOffsetScale;
    d_outputs[CellOutputs::kOffsetY] += weight * slope * along.y[k] * CellOutputs::kOffsetScale;
  }
  return loss;
}

}  // namespace

CellTarget CellTarget::of(float x, float y, std::span<const TrueCell> cells, double mpp) {
  const auto dot_radius = static_cast<float>(detection::kMatchRadiusUm / mpp);
  const auto least_radius = static_cast<float>(1.5 / mpp);
  CellTarget target{.is_nucleus = false};
  float best = 1;  // its distance, as a share of the nucleus's radius that way
  for (std::size_t index = 0; index < cells.size(); ++index) {
    if (std::max(std::abs(cells[index].x - x), std::abs(cells[index].y - y)) > 24) continue;
    TrueCell cell = cells[index];
    cell.x -= x;
    cell.y -= y;
    const float distance = std::hypot(cell.x, cell.y);
    const auto ray =
        std::lrint(std::atan2(-cell.y, -cell.x) / (2 * std::numbers::pi) * kRays + kRays) % kRays;
    const float radius = cell.outlined ? std::max(least_radius, cell.rays[ray] + 1) : dot_radius;
    if (distance < best * radius) {
      best = distance / radius;
      target = {.is_nucleus = true, .cell = cell, .index = index};
    } else if (!target.cell && distance < (cell.outlined ? 0.75F : 1.5F) * dot_radius) {
      target.is_nucleus.reset();  // too near to be called wrong
    }
  }
  return target;
}

double cell_loss(std::span<const float> outputs, const CellTarget& target, float scale,
                 std::span<float> d_outputs) {
  std::ranges::fill(d_outputs, 0.0F);
  double loss = 0;
  if (target.is_nucleus) {
    const std::array odds{outputs[CellOutputs::kPresence] + target.prior};
    loss += nn::cross_entropy(odds, false, std::array{nn::Target{0, *target.is_nucleus ? 1.0F : 0.0F}}, scale,
                              d_outputs.subspan(CellOutputs::kPresence, 1));
  }
  if (!target.cell) return loss;
  if (target.cell->outlined) loss += outline_loss(outputs, *target.cell, scale, d_outputs);
  if (target.cell->type >= 0 && outputs.size() > CellOutputs::kFirstType + 1)
    loss += nn::cross_entropy(outputs.subspan(CellOutputs::kFirstType), false,
                              std::array{nn::Target{target.cell->type}}, scale * kTypeWeight,
                              d_outputs.subspan(CellOutputs::kFirstType));
  return loss;
}

double earlier_outline_loss(std::span<const float> outputs, std::span<const float> earlier, float scale,
                            std::span<float> d_outputs) {
  TrueCell cell{CellOutputs::kOffsetScale * earlier[CellOutputs::kOffsetX],
                CellOutputs::kOffsetScale * earlier[CellOutputs::kOffsetY]};
  for (int k = 0; k < kRays; ++k)
    cell.rays[k] =
        std::max(0.0F, CellOutputs::kUsualRay + CellOutputs::kRayScale * earlier[CellOutputs::kFirstRay + k]);
  return outline_loss(outputs, cell, scale, d_outputs);
}

}  // namespace oncoscale::training
