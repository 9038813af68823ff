// The methods of Runtime for secrets.

#include "runtime/secret_values.h"

#include "runsdk/runtime.h"
#include "runtime/core.h"
#include "store/secrets.h"

namespace runsdk {

void internal::ReadSecret(Services& services, const std::string& scope, const std::string& name,
                          const std::optional<Owner>& owner, Callback<Value> done) {
  const std::string id = SecretId(name);
  if (!services.has_store())
    return done(services.secrets.contains(id) ? services.secrets.at(id) : Value());
  services.UseStore<Value>(
      scope, [id, owner](Stored& stored) { return LoadSecret(stored.vault, id, owner); },
      std::move(done));
}

void Runtime::Secret(const std::string& name, const std::optional<Owner>& owner,
                     Callback<Value> done) {
  core_->Submit(std::move(done), [&](const Callback<Value>& safe) {
    internal::SecretId(name);
    return [&services = core_->services(), name, owner, safe] {
      internal::ReadSecret(services, owner.value_or(Owner()).scope.value_or(""), name, owner, safe);
    };
  });
}

void Runtime::SetSecret(const std::string& name, const Value& value,
                        const std::optional<Owner>& owner, Callback<bool> done) {
  core_->Submit(std::move(done), [&](const Callback<bool>& safe) {
    if (std::ssize(value.text()) > kDefaultLimits.value_bytes)
      throw Error(code::kInvalidOption, "a secret may have at most 16 MiB");
    if (owner && !owner->scope && !owner->principal.empty())
      throw Error(code::kInvalidOption,
                  "an owner with a principal needs a scope; the default scope is \"\"");
    return [&services = core_->services(), id = internal::SecretId(name), value, owner, safe] {
      if (!services.has_store()) {
        const bool had = services.secrets.erase(id) > 0;
        if (!value.is_undefined()) services.secrets[id] = value;
        return safe(had);
      }
      services.UseStore<bool>(
          owner.value_or(Owner()).scope.value_or(""),
          [id, value, owner](internal::Stored& stored) {
            return internal::SaveSecret(stored.vault, id, value, owner);
          },
          safe);
    };
  });
}

std::future<Value> Runtime::Secret(const std::string& name, const std::optional<Owner>& owner) {
  return core_->Promise<Value>([&](const auto& done) { Secret(name, owner, done); });
}

std::future<bool> Runtime::SetSecret(const std::string& name, const Value& value,
                                     const std::optional<Owner>& owner) {
  return core_->Promise<bool>([&](const auto& done) { SetSecret(name, value, owner, done); });
}

}  // namespace runsdk
