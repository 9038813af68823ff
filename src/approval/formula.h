#pragma once

// What rulebooks say of one unknown call, in SMT-LIB. It must agree with rulebook.cc,
// conditions.cc and glob.cc.

#include <map>
#include <string>
#include <vector>

#include "approval/rulebook.h"

namespace runsdk::internal {

using Term = std::string;

Term AllOf(const std::vector<Term>& terms);
Term AnyOf(const std::vector<Term>& terms);
inline Term Not(const Term& term) { return "(not " + term + ")"; }

class Formula {
 public:
  // An unknown call, part by part.
  struct Model {
    PolicyCall call;
    // By path. They are not yet in `call`.
    std::map<std::string, Scalar> arguments;
  };

  // Whether a rule or a budget of `book` applies.
  Term Applies(const Rulebook& book, const PolicyRule& rule);
  // The number of the Verdict::Kind that its rules give.
  Term VerdictOf(const Rulebook& book);

  // That there is a call for which `goal` holds.
  std::string Problem(const Term& goal) const;
  // The terms to ask for, and the call that their values make.
  std::vector<Term> Unknowns() const;
  Model Read(const std::vector<std::string>& values) const;

 private:
  Term HasRole(const Rulebook& book, const std::string& role);
  // Whether the condition gives `fit`, which is not kUnsure.
  Term Gives(const Paths& paths, const Condition& condition, Fit fit);

  // Each has the number of its variables.
  std::map<std::string, std::string> paths_;
  std::map<std::string, std::string> roles_;
  std::map<std::string, std::string> labels_;
  std::map<const PolicyRule*, Term> named_;
  std::string definitions_;
};

}  // namespace runsdk::internal
