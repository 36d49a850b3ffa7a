#pragma once

#include <gmock/gmock.h>

#include <string>

#include "core/error.hpp"

namespace oncoscale::test {

using testing::HasSubstr;

/// The message of the error that `step` throws, or "no error".
template <class Kind = Error, class Step>
std::string error_of(Step step) {
  try {
    step();
  } catch (const Kind& error) {
    return error.what();
  }
  return "no error";
}

}  // namespace oncoscale::test
