#pragma once

// Translates policies into SMT-LIB. It must agree with rulebook.cc, conditions.cc and glob.cc.

#include <map>
#include <string>
#include <vector>

#include "approval/rulebook.h"

namespace runsdk::internal {

using Term = std::string;

Term AllOf(const std::vector<Term>& terms);
Term AnyOf(const std::vector<Term>& terms);
inline Term Not(const Term& term) { return "(not " + term + ")"; }

// Builds an SMT problem about what rulebooks say of one unknown call.
class Formula {
 public:
  // A call that the solver found.
  struct Model {
    PolicyCall call;
    // The arguments by path. They are not yet in `call`.
    std::map<std::string, Scalar> arguments;
  };

  // A term that is true if this rule or budget of `book` applies to the call.
  Term Applies(const Rulebook& book, const PolicyRule& rule);
  // A term for the verdict of `book`'s rules, as the number of a Verdict::Kind.
  Term VerdictOf(const Rulebook& book);

  // After the other terms: each way in which the call's `body` is a scalar and has a field too.
  std::vector<Term> BodyAsTextAndFields() const;

  // The problem of finding a call for which `goal` holds.
  std::string Problem(const Term& goal) const;
  // Unknowns lists the terms to ask the solver for. Read makes a call from their values.
  std::vector<Term> Unknowns() const;
  Model Read(const std::vector<std::string>& values) const;

 private:
  Term HasRole(const Rulebook& book, const std::string& role);
  // A term that is true if the condition gives `fit`, which must not be kUnsure.
  Term Gives(const Paths& paths, const Condition& condition, Fit fit);

  // These map each path, role and label to the number in the names of its variables.
  std::map<std::string, std::string> paths_;
  std::map<std::string, std::string> roles_;
  std::map<std::string, std::string> labels_;
  std::map<const PolicyRule*, Term> named_;
  std::string definitions_;
};

}  // namespace runsdk::internal
