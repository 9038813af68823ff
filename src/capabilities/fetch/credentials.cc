#include "capabilities/fetch/credentials.h"

#include <algorithm>
#include <ranges>

#include "base/os/system.h"
#include "base/os/wall_time.h"
#include "base/text/encoding.h"
#include "runsdk/plain_json.h"

namespace runsdk::internal {
namespace {

constexpr size_t kMaxTokenBytes = 16384;

std::string SecretNameFor(std::string_view pattern, const Call& call) {
  std::string name;
  while (!pattern.empty()) {
    const bool is_principal = pattern.starts_with("{principal}");
    if (is_principal || pattern.starts_with("{scope}")) {
      // Or else "a/b" and "c" would share a secret with "a" and "b/c".
      for (const char c : is_principal ? call.principal() : call.scope())
        c == '/' || c == '%' ? name += PercentEncoded({&c, 1}) : name += c;
      pattern.remove_prefix(pattern.find('}') + 1);
    } else {
      name += pattern[0];
      pattern.remove_prefix(1);
    }
  }
  return name;
}

// A name without a placeholder is that of a secret which all runs share, and so nobody owns.
Owner OwnerOfSecret(std::string_view pattern, const Call& call) {
  if (pattern.find("{principal}") != std::string_view::npos)
    return {.scope = call.scope(), .principal = call.principal()};
  if (pattern.find("{scope}") != std::string_view::npos) return {.scope = call.scope()};
  return {};
}

// A string, or {value, expiresAt}.
std::string TokenOfSecret(const Value& secret) {
  if (secret.kind() == Value::Kind::kString) return secret.As<std::string>();
  const Value end =
      MemberOf(secret, MemberOf(secret, "expiresAt").is_undefined() ? "expires_at" : "expiresAt");
  if (end.kind() > Value::Kind::kNull && end.kind() != Value::Kind::kDate)
    throw ScriptError(code::kFetchFailed,
                      "fetch: the expiresAt of the secret of its credential is not a date");
  const bool lasts = end.kind() != Value::Kind::kDate || end.As<Time>() > WallTime();
  return lasts ? TextIn(secret, "value") : "";
}

Token FindToken(const Credential& credential, Call& call, const std::string& rejected) {
  if (credential.callback) return credential.callback(call, rejected);
  if (!credential.secret.empty())
    return {.value = TokenOfSecret(call.Secret(SecretNameFor(credential.secret, call),
                                               OwnerOfSecret(credential.secret, call)))};
  const char* value = EnvironmentVariable(credential.env.c_str());
  return {.value = value == nullptr ? "" : value};
}

// The user:1 of one scope is not the user:1 of another.
bool IsSharedAcrossScopes(const Credential& credential, const Call& call) {
  return !call.scope().empty() && credential.secret.find("{principal}") != std::string::npos &&
         credential.secret.find("{scope}") == std::string::npos;
}

std::string HowToSupply(const Credential& credential, const Call& call) {
  if (credential.callback) return "";
  return credential.secret.empty() ? ". Set the variable " + credential.env
                                   : ". Set the secret " + SecretNameFor(credential.secret, call);
}

}  // namespace

void CheckCredential(const Credential& credential) {
  const auto refuse = [](const char* problem) { throw Error(code::kInvalidOption, problem); };
  const auto count = [](std::initializer_list<bool> given) {
    return std::ranges::count(given, true);
  };
  if (count({!credential.env.empty(), !credential.secret.empty(),
             credential.callback != nullptr}) != 1)
    refuse("a credential needs exactly one of `env`, `secret` and `callback`");
  if (count({!credential.header.empty() || credential.prefix, !credential.query.empty(),
             credential.basic_user.has_value()}) > 1)
    refuse("a credential goes in only one of `header`, `query` and `basic_user`");
  if ((!credential.header.empty() && !IsHeaderName(credential.header)) ||
      !IsHeaderValue(credential.prefix.value_or("")))
    refuse("the `header` or `prefix` of its credential has a character that it may not have");
  std::string rest = credential.secret;
  for (const std::string_view mark : {"{principal}", "{scope}"}) {
    if (const size_t at = rest.find(mark); at != std::string::npos) rest.erase(at, mark.size());
  }
  if (rest.find('{') != std::string::npos)
    refuse("the name of a secret can have only {principal} and {scope} in braces");
  if (credential.secret.find("{principal}") != std::string::npos &&
      credential.secret.find("{scope}") != std::string::npos && rest.find('/') == std::string::npos)
    refuse("put a slash between {scope} and {principal}");
}

std::string RequireToken(const Endpoint& endpoint, Call& call,
                         const std::vector<std::string>& rejected) {
  // A source can make up a new token each time, and the server refuse them all.
  static constexpr size_t kMaxRejections = 2;
  const Credential& credential = endpoint.credential.value();
  while (IsSharedAcrossScopes(credential, call)) {
    call.RequireAuth({.provider = endpoint.url,
                      .reason = "The secret for " + endpoint.url + " is named " +
                                credential.secret +
                                ", so principals of one name in different scopes would share it. "
                                "Put {scope} in its name too"});
  }
  for (;;) {
    const bool is_hopeless = rejected.size() >= kMaxRejections;
    const Token found = is_hopeless
                            ? Token()
                            : FindToken(credential, call, rejected.empty() ? "" : rejected.back());
    std::string token(TrimToken(found.value));
    const bool is_sound = IsHeaderValue(token) && token.size() <= kMaxTokenBytes;
    if (!token.empty() && is_sound && std::ranges::count(rejected, token) == 0) return token;
    const char* state = !is_sound ? "is too long, or has a character that is not printable ASCII"
                        : rejected.empty() ? "is missing or has expired"
                                           : "was refused";
    call.RequireAuth({.provider = endpoint.url,
                      .url = found.login_url.empty() ? credential.login_url : found.login_url,
                      .reason = "The credential for " + endpoint.url + " " + state +
                                HowToSupply(credential, call)});
  }
}

void AddToken(const Credential& credential, const std::string& token, Url& url, Headers& headers) {
  if (credential.basic_user) {
    AppendBase64(headers["authorization"] = "Basic ", *credential.basic_user + ":" + token,
                 Base64::kPadded);
  } else if (credential.query.empty()) {
    const std::string name =
        credential.header.empty() ? "authorization" : LowerCase(credential.header);
    headers[name] = credential.prefix.value_or(name == "authorization" ? "Bearer " : "") + token;
  } else {
    // It goes first, so that no odd field of the script's can swallow it.
    const std::string start = PercentEncoded(credential.query) + "=";
    std::string query = start + PercentEncoded(token);
    for (const auto part : url.query | std::views::split('&')) {
      const std::string_view field(part.begin(), part.end());
      if (!field.starts_with(start)) query.append("&").append(field);
    }
    url.query = std::move(query);
  }
}

}  // namespace runsdk::internal
