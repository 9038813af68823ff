// The kill switch.

#include <algorithm>

#include "base/text/name_pattern.h"
#include "server/apps/storage.h"
#include "server/routes/known_names.h"
#include "server/routes/routes.h"

namespace runsdk::server {
namespace {

struct RevocationBody {
  std::optional<std::string> principal;
  std::optional<std::string> scope;
  std::optional<std::string> function;
  std::optional<bool> everything;
  std::optional<std::string> reason;
  std::optional<bool> strict;
  // True, or the fields whose names need not be known.
  Value force;
};
RUNSDK_STRUCT(RevocationBody, principal, scope, function, everything, reason, strict, force)

struct UnknownName {
  std::string field;
  std::string name;
  std::string nearest;
};

std::set<std::string> ForcedFields(const Value& force) {
  std::set<std::string> all{"principal", "scope", "function"};
  if (!force.text().starts_with('['))
    return force.As<std::optional<bool>>() == true ? all : std::set<std::string>();
  const auto listed = force.As<std::vector<std::string>>();
  for (const std::string& field : listed) {
    if (!all.contains(field))
      throw BadRequest("force is true, or a list of principal, scope and function");
  }
  return {listed.begin(), listed.end()};
}

// The server gives these functions to each run, so its runtime does not know them.
KnownNames::Names OfferedFunctions(const Services& services) {
  KnownNames::Names names;
  for (const FunctionSet& functions : {services.functions, StorageOfApps()}) {
    for (const auto& [name, function] : functions.all()) names.insert(name);
  }
  return names;
}

bool IsOffered(const Services& services, const std::string& pattern) {
  return std::ranges::any_of(OfferedFunctions(services), [&](const std::string& name) {
    return internal::Covers(pattern, name);
  });
}

std::optional<UnknownName> UnknownUser(Services& services, const Identity& who,
                                       const Revocation& wanted,
                                       const std::set<std::string>& forced) {
  std::optional<std::string> scope = wanted.scope;
  if (scope && !who.scope) {
    KnownNames known(services.runtime, services.access.tokens(), std::nullopt);
    if (!known.HasScope(*scope)) {
      if (!forced.contains("scope"))
        return UnknownName{"scope", *scope, NearestName(*scope, known.Scopes())};
      // No principal is known in an unknown scope, but the spelling can still be checked.
      scope.reset();
    }
  }
  if (!wanted.principal || forced.contains("principal")) return std::nullopt;
  KnownNames known(services.runtime, services.access.tokens(), scope);
  if (known.HasPrincipal(*wanted.principal)) return std::nullopt;
  return UnknownName{"principal", *wanted.principal,
                     NearestName(*wanted.principal, known.Principals())};
}

// Returns nothing unless `error` is the runtime's refusal of an unknown function. Only its message
// says so, and only its message has the nearest of the functions that stored runs have.
std::optional<UnknownName> UnknownFunction(const Services& services, const Identity& who,
                                           const Revocation& wanted, const Error& error) {
  static constexpr std::string_view kBeforeNearest = "; the nearest is ";
  const std::string message = error.what();
  const size_t end = message.rfind(". To revoke it all the same");
  if (error.code() != code::kInvalidOption || !wanted.function || end == std::string::npos)
    return std::nullopt;
  KnownNames::Names names = OfferedFunctions(services);
  // The runtime's suggestion may come from any scope.
  if (const size_t at = message.rfind(kBeforeNearest); at < end && !who.scope)
    names.insert(message.substr(0, end).substr(at + kBeforeNearest.size()));
  return UnknownName{"function", *wanted.function, NearestName(*wanted.function, names)};
}

Reply UnknownNameReply(const UnknownName& unknown, const Revocation& wanted) {
  std::string message =
      "nothing was revoked, since no " + unknown.field + " " + Quoted(unknown.name) + " is known";
  if (unknown.field == "principal" && wanted.scope)
    message += " in the scope " + Quoted(*wanted.scope);
  if (!unknown.nearest.empty()) message += "; the nearest is " + Quoted(unknown.nearest);
  const Value error = Value::Object({{"code", "UNKNOWN_NAME"},
                                     {"message", message + ". To revoke it anyway, use force"},
                                     {"field", unknown.field},
                                     {"nearest", unknown.nearest}});
  return JsonReply(Value::Object({{"error", error}}), 400);
}

// Returns the id of the oldest revocation in force that denies exactly the same calls, or "".
std::string OldestLike(Runtime& runtime, const Revocation& wanted) {
  for (const Revocation& one : runtime.Revocations({.scope = wanted.scope}).get()) {
    if (one.principal == wanted.principal && one.scope == wanted.scope &&
        one.function == wanted.function)
      return one.id;
  }
  return "";
}

HttpError AlreadyRevoked(const std::string& id) {
  return {409, "ALREADY_REVOKED", "these calls are already stopped, by the revocation " + id};
}

void RevokeStrictly(Services& services, const HttpContext& http, const Revocation& wanted,
                    const std::set<std::string>& forced) {
  Runtime& runtime = services.runtime;
  if (const std::string id = OldestLike(runtime, wanted); !id.empty()) throw AlreadyRevoked(id);
  if (const auto unknown = UnknownUser(services, http.who, wanted, forced))
    return http.Send(UnknownNameReply(*unknown, wanted));
  Revocation made;
  try {
    made = runtime.Revoke(wanted).get();
  } catch (const Error& error) {
    const auto unknown = UnknownFunction(services, http.who, wanted, error);
    if (!unknown) throw;
    return http.Send(UnknownNameReply(*unknown, wanted));
  }
  // Two admins may have passed the first check together, even on two servers. The oldest stays.
  if (const std::string id = OldestLike(runtime, wanted); !id.empty() && id != made.id) {
    runtime.Restore(made.id, {.by = http.who.name}).get();
    throw AlreadyRevoked(id);
  }
  http.SendJson(ShapeOf(made));
}

void Revoke(Services& services, const HttpContext& http) {
  const auto body = http.Body<RevocationBody>();
  if ((body.everything == true) == (body.principal || body.scope || body.function))
    throw BadRequest("give a principal, a scope or a function, or else everything");
  const std::set<std::string> forced = ForcedFields(body.force);
  const Revocation wanted{.principal = body.principal,
                          .scope = http.Scope(body.scope),
                          .function = body.function,
                          .everything = body.everything == true && !http.who.scope,
                          .by = http.who.name,
                          .reason = body.reason.value_or(""),
                          .force = forced.contains("function") ||
                                   (body.function && IsOffered(services, *body.function))};
  if (body.strict == true) return RevokeStrictly(services, http, wanted, forced);
  http.SendJson(ShapeOf(services.runtime.Revoke(wanted).get()));
}

void Lift(Services& services, const HttpContext& http) {
  http.SendJson(ShapeOf(
      services.runtime.Restore(http.steps[0], {.by = http.who.name, .scope = http.who.scope})
          .get()));
}

}  // namespace

void AddRevocationRoutes(Services& services) {
  Router& router = services.router;
  router.Add({"GET", "/v1/revocations", Permission::kView, [&](const HttpContext& http) {
                http.SendJson(ShapeOf(services.runtime.Revocations(http.AccessScope()).get()));
              }});
  router.Add({"POST", "/v1/revocations", Permission::kAdminister, services.Bind(Revoke)});
  router.Add({"DELETE", "/v1/revocations/{id}", Permission::kAdminister, services.Bind(Lift)});
}

}  // namespace runsdk::server
