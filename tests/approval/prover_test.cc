#include "support/harness.h"
#include "support/property.h"

namespace runsdk::test {
namespace {

PolicyCheck Check(const std::string& policy, const std::string& boundary) {
  return Runtime({.pool = {.standby_tasks = 0}})
      .CheckPolicy(Policy::Parse(policy), Policy::Parse(boundary))
      .get();
}

std::string RuleOf(const std::string& verdict, const std::string& rest) {
  return "[[rule]]\nverdict = \"" + verdict + "\"\n" + rest + "\n";
}

TEST(Prover, ProvesOrGivesAPlainCallThatEscapes) {
  const auto up_to = [](const std::string& bound) {
    return RuleOf("allow", "function = \"pay.*\"\nargs.amount = { " + bound + " }");
  };
  EXPECT_TRUE(Check(up_to("max = 100"), up_to("max = 500")).within);
  EXPECT_TRUE(Check(up_to("below = 1.0000000000000002"), up_to("max = 1")).within);
  const PolicyCheck check = Check(up_to("max = 500"), up_to("max = 100"));
  EXPECT_EQ(check.call.value().arguments, Json(R"({"amount":101})"));
  EXPECT_TRUE(Contains(check.reason, "the boundary denies it"));
}

TEST(Prover, KnowsThatTheTextOfABodyCanHaveFields) {
  const std::string as_text = RuleOf("allow", "args.body = { glob = \"**\" }");
  const std::string small = RuleOf("allow", "args.\"body.amount\" = { max = 100 }");
  EXPECT_TRUE(Check(small, small + as_text).within);
  EXPECT_FALSE(Check(small, as_text).within);
  // Only a body that is both text and an amount is allowed here, and `fetch` has such bodies.
  const std::string both = as_text + "args.\"body.amount\" = { max = 100 }\n";
  EXPECT_THROW(Check(both, "default = \"deny\""), Error);
}

TEST(Prover, HoldsAPolicyToTheApproversAndBudgetsOfItsBoundary) {
  const auto by = [](const std::string& approvers) {
    return RuleOf("ask", "approvers = { " + approvers + " }");
  };
  EXPECT_TRUE(Check(by("roles = \"a\", count = 2"), by(R"(roles = ["a", "b"])")).within);
  EXPECT_FALSE(Check(by("roles = \"a\""), by("roles = \"a\", count = 2")).within);
  EXPECT_FALSE(Check(RuleOf("ask", ""), RuleOf("ask", "human_only = true")).within);
  EXPECT_FALSE(
      Check(by("roles = \"a\"") + "[roles]\na = \"*\"", by("roles = \"a\"") + "[roles]\na = \"bo\"")
          .within);

  const std::string all = RuleOf("allow", "");
  const auto cap = [](const std::string& name, const std::string& rest) {
    return "[[budget]]\nname = \"" + name + "\"\nper = \"run\"\n" + rest + "\n";
  };
  EXPECT_TRUE(Check(all + cap("a", "limit = 5"), all + cap("b", "limit = 9")).within);
  EXPECT_TRUE(Check(RuleOf("deny", ""), all + cap("b", "limit = 9")).within);
  for (const std::string& budgets :
       {std::string(), cap("a", "limit = 10"), cap("a", "limit = 9\nover = \"ask\""),
        cap("a", "limit = 9\neffect = \"read\"") +
            cap("c", "limit = 9\neffect = [\"write\", \"destructive\"]")})
    EXPECT_TRUE(
        Contains(Check(all + budgets, all + cap("b", "limit = 9")).reason, "the budget \"b\""));
}

std::string PickOf(const std::vector<std::string>& choices) {
  return choices[static_cast<size_t>(Pick(static_cast<int>(choices.size())))];
}

std::string AnyRule() {
  const std::vector<std::string> conditions{"1",
                                            "{ max = 1 }",
                                            "{ above = 1 }",
                                            "{ min = -0.5, below = 2 }",
                                            "{ not = [1, 2] }",
                                            "true",
                                            R"(["a", "a/b"])",
                                            R"({ not = "é\"\\u{41}" })",
                                            R"({ glob = "a/*" })",
                                            R"({ glob = "a/**" })",
                                            R"({ glob = ["*b", "a*"] })",
                                            R"({ not = { glob = "*/b" } })",
                                            R"({ glob = "*://*" })"};
  std::string rest = PickOf({"", "", "function = \"f.a\"\n", "function = \"f.*\"\n",
                             "function = [\"g\", \"*.a\"]\n"}) +
                     PickOf({"", "", "", "effect = \"read\"\n", "role = \"r\"\n",
                             "principal = \"u*\"\n", "scope = \"s\"\n"});
  if (Pick(4) > 0) rest += "args.x = " + PickOf(conditions) + "\n";
  if (Pick(4) == 0) rest += "args.\"x.y\" = " + PickOf(conditions) + "\n";
  return RuleOf(PickOf({"allow", "allow", "ask", "deny"}), rest);
}

std::vector<PolicyCall> EveryKindOfCall() {
  std::vector<PolicyCall> calls;
  for (const std::string scalar :
       {"null",     "-1",          "-0.5",      "1",          "1.5",
        "2",        "3",           "true",      "false",      R"("")",
        R"("a")",   R"("b")",      R"("a/b")",  R"("a/c")",   R"("a/c/b")",
        R"("c/b")", R"("a/../b")", R"("a//b")", R"("h://b")", R"("é\"\\u{41}")"}) {
    for (const std::string& x : {scalar, "{\"y\": " + scalar + "}"}) {
      for (const char* function : {"f.a", "f.b", "g", "h.a", "h"}) {
        for (int who = 0; who < 16; ++who) {
          calls.push_back({.function = function,
                           .arguments = Json("{\"x\": " + x + "}"),
                           .effect = (who & 1) != 0 ? Effect::kRead : Effect::kWrite,
                           .principal = (who & 2) != 0 ? "u1" : "v",
                           .roles = {(who & 4) != 0 ? "r" : "q"},
                           .scope = (who & 8) != 0 ? "s" : ""});
        }
      }
    }
  }
  return calls;
}

// A call that it gives must escape, and if it gives none, none of many does.
TEST(Prover, AgreesWithTheEvaluator) {
  Runtime runtime({.pool = {.standby_tasks = 0}});
  const std::vector<PolicyCall> calls = EveryKindOfCall();
  int proofs = 0;
  int escapes = 0;
  CheckProperty(120, [&] {
    // Two policies that share most of their rules differ in the fine points.
    const std::string shared = Pick(2) == 0 ? AnyRule() + AnyRule() : "";
    const auto any_policy = [&] {
      return "default = \"" + PickOf({"deny", "deny", "ask", "allow"}) + "\"\n" + shared +
             AnyRule() + PickOf({"", "[roles]\nr = \"u*\""});
    };
    const std::string ours = any_policy();
    const std::string theirs = any_policy();
    RC_LOG() << ours << "\n----\n" << theirs;
    const Policy policy = Policy::Parse(ours);
    const Policy boundary = Policy::Parse(theirs);
    const auto is_laxer = [&](const PolicyCall& call) {
      return policy.Explain(call).verdict < boundary.Explain(call).verdict;
    };
    const PolicyCheck check = runtime.CheckPolicy(policy, boundary).get();
    ++(check.within ? proofs : escapes);
    const bool agree =
        check.within ? std::ranges::none_of(calls, is_laxer) : is_laxer(check.call.value());
    RC_ASSERT(agree);
  });
  EXPECT_GT(proofs, 20);
  EXPECT_GT(escapes, 20);
}

}  // namespace
}  // namespace runsdk::test
