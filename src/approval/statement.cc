#include "approval/statement.h"

#include "approval/receipts.h"
#include "base/text/encoding.h"

namespace runsdk::internal {

std::string Statement(const SigningKey& key, const Header& header, uint32_t index,
                      const ScriptCall& call, const Authority& authority, Millis now) {
  static constexpr int64_t kLifeSeconds = 300;
  ValueWriter claims;
  claims.BeginObject().Member("iss", header.application).Member("sub", header.principal);
  claims.Member("jti", IdempotencyKey(header, index, call));
  claims.Member("iat", now / 1000).Member("exp", (now / 1000) + kLifeSeconds);
  claims.Member("runId", header.run_id).Member("call", index).Member("scope", header.scope);
  claims.Member("function", header.functions[call.function])
      .Member("arguments", Abridge(authority.arguments));
  claims.Member("basis", authority.basis).Member("by", NamesOf(authority.deciders));
  if (!authority.grant.empty()) claims.Member("grant", authority.grant);
  claims.Member("rules", authority.rules).Member("policy", authority.policy);

  std::string token;
  AppendBase64(token, R"({"alg":"EdDSA","typ":"JWT"})", Base64::kUrl);
  AppendBase64(token += '.', claims.EndObject().Finish().text(), Base64::kUrl);
  const std::string signature = key.Sign(token);
  AppendBase64(token += '.', signature, Base64::kUrl);
  return token;
}

}  // namespace runsdk::internal
