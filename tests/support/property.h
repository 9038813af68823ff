#pragma once

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <cstdlib>
#include <sstream>

namespace runsdk::test {

// Checks a property on `cases` generated inputs. The seed is fixed unless RC_PARAMS gives another,
// as in RC_PARAMS="seed=7 max_success=5000".
template <class Property>
void CheckProperty(int cases, const Property& property) {
  rc::detail::TestParams params = rc::detail::configuration().testParams;
  if (secure_getenv("RC_PARAMS") == nullptr) {
    params.seed = 20270101;
    params.maxSuccess = cases;
  }
  const auto result = rc::detail::checkTestable(property, rc::detail::TestMetadata(), params);
  if (result.template is<rc::detail::SuccessResult>()) return;
  std::ostringstream report;
  rc::detail::printResultMessage(result, report);
  ADD_FAILURE() << "seed " << params.seed << ": " << report.str();
}

// From 0 to `count` - 1, however small the case.
inline int Pick(int count) {
  return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange(0, count));
}

}  // namespace runsdk::test
