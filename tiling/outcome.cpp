#include "tiling/outcome.hpp"

#include "core/text.hpp"

namespace oncoscale::tiling {

const char* to_text(State state) {
  constexpr std::array kNames{"pending", "done", "partial", "failed", "set_aside"};
  return kNames.at(static_cast<std::size_t>(state));
}

void Outcome::add_damage(const io::Damage& lost) {
  state = State::partial;
  ++figures.damaged_tiles;
  figures.lost_mm2 += static_cast<double>(lost.level0.size().area()) * figures.mpp.x * figures.mpp.y * 1e-6;
  if (damage.size() < kMaxDamageListed) damage.push_back(lost);
}

std::string Outcome::trouble() const {
  if (damage.empty()) return error;
  return fmt::format("{} ({:.3g} mm²) could not be read, the first at x {}, y {}: {}",
                     counted(figures.damaged_tiles, "source tile"), figures.lost_mm2, damage[0].level0.x,
                     damage[0].level0.y, damage[0].cause);
}

Bytes Outcome::pack() const {
  Packer packer;
  packer.put(state, error, warnings, format, mpp_source, figures, from_earlier_run);
  for (const io::Damage& each : damage) packer.put(each.level0, each.cause);
  return packer.take();
}

Outcome Outcome::unpack(std::string_view bytes) {
  Unpacker fields(bytes);
  Outcome outcome{
      fields.get<State>(),       fields.get<std::string>(), fields.get<std::vector<std::string>>(),
      fields.get<std::string>(), fields.get<std::string>(), fields.get<Figures>()};
  outcome.from_earlier_run = fields.get<bool>();
  while (!fields.done()) outcome.damage.push_back({fields.get<Rect>(), fields.get<std::string>()});
  return outcome;
}

}  // namespace oncoscale::tiling
