#include "server/auth/app_pass.h"

#include "server/auth/hashes.h"

namespace runsdk::server {
namespace {

std::string WithPassSignature(const std::string& claim, const std::string& secret) {
  return claim + "." + MacOf(secret, "pass " + claim);
}

}  // namespace

std::string AppPass::Signed(const std::string& secret) const {
  return WithPassSignature(internal::ToBase64(Value(*this).text(), internal::Base64::kUrl), secret);
}

std::optional<AppPass> AppPass::Read(const std::string& text, const std::string& secret) {
  const std::string claim = text.substr(0, text.find('.'));
  if (!internal::EqualInConstantTime(text, WithPassSignature(claim, secret))) return std::nullopt;
  auto pass =
      Value::Parse(internal::FromBase64(claim, internal::Base64::kUrl).value_or("")).As<AppPass>();
  if (pass.expires_at < WallTime()) return std::nullopt;
  return pass;
}

}  // namespace runsdk::server
