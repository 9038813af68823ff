#include "runsdk/policy.h"

#include <fcntl.h>

#include <filesystem>

#include "approval/policy_reader.h"
#include "base/os/descriptor.h"
#include "base/text/utf8.h"

namespace runsdk {
namespace {

constexpr size_t kMaxBytes = 8 << 20;

void CheckSize(std::string_view text, const std::string& name) {
  if (text.size() > kMaxBytes)
    throw Error(code::kInvalidPolicy, name + ": it is larger than 8 MiB");
}

void Check(const PolicyCall& call) {
  if (call.arguments.is_undefined() || call.arguments.kind() == Value::Kind::kObject) return;
  throw Error(code::kInvalidOption,
              R"(the arguments must be an object of their names, such as {"amount": 250})");
}

}  // namespace

Policy Policy::Load(const std::string& path) {
  const std::string name = internal::Excerpt(path, 4096);
  const internal::Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  std::string bytes;
  if (!file || !internal::ReadAll(file.get(), kMaxBytes, bytes))
    throw Error(code::kInvalidPolicy,
                "cannot read the policy " + name + ": " + internal::ErrnoText());
  Policy policy = Parse(bytes, name);
  policy.path_ = std::filesystem::absolute(path);
  return policy;
}

Policy Policy::Parse(std::string_view toml, const std::string& name) {
  CheckSize(toml, name);
  const internal::Document document = internal::ParseToml(toml, name);
  // As a file is for a moment, while an editor saves it.
  if (document.data == Value::Object())
    throw Error(code::kInvalidPolicy,
                name + R"(: it is empty; to deny everything, write default = "deny")");
  Policy policy;
  policy.rules_ = std::make_shared<const internal::Rulebook>(internal::ReadRulebook(document));
  return policy;
}

Policy Policy::FromData(const Value& data) {
  CheckSize(data.text(), "policy");
  Policy policy;
  policy.rules_ = std::make_shared<const internal::Rulebook>(
      internal::ReadRulebook({.name = "policy", .data = data}));
  return policy;
}

std::string Policy::hash() const {
  if (rules_) return rules_->hash;
  return code_.judge() ? "code" : "none";
}

Value Policy::data() const { return rules_ ? rules_->data : Value(); }

Verdict Policy::Judge(const PolicyCall& call) const {
  Check(call);
  const internal::Judgment judgment = PolicyAccess::RequireRules(*this).Weigh(call).judgment;
  return {.kind = judgment.kind, .reason = judgment.reason};
}

Explanation Policy::Explain(const PolicyCall& call) const {
  Check(call);
  return PolicyAccess::RequireRules(*this).Explain(call);
}

const internal::Rulebook& PolicyAccess::RequireRules(const Policy& policy) {
  if (!policy.rules_)
    throw Error(code::kInvalidOption, "this needs a policy that is a file or data");
  return *policy.rules_;
}

}  // namespace runsdk
