// simulate JSON: one simulated job, of the costs and sizes that scale.py passes.
#include <nlohmann/json.hpp>

#include <iostream>

#include "benchmarks/simulation.hpp"

int main(int argc, char** argv) try {
  using namespace oncoscale::simulation;
  const nlohmann::json given = nlohmann::json::parse(argc == 2 ? argv[1] : "");
  const auto at = [&](const char* name) { return given.at(name).get<double>(); };
  const auto curve = [&](const char* name) { return Curve{given.at(name).get<decltype(Curve::points)>()}; };
  const Costs costs{at("tile"), curve("survey"), curve("write"),     at("segment"),
                    at("open"), at("message"),   at("serial_slide"), at("launch")};
  const Result result = simulate(skewed_cohort(given.at("slides"), at("median_tiles"), given.at("seed")),
                                 given.at("ranks"), costs, given.at("seed"));
  std::cout << nlohmann::json{{"seconds", result.seconds},
                              {"survey_seconds", result.survey_seconds},
                              {"efficiency", result.efficiency},
                              {"messages", result.messages},
                              {"handling_seconds", result.handling_seconds}}
            << "\n";
} catch (const std::exception& error) {
  std::cerr << error.what() << "\n";
  return 1;
}
