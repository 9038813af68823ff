// The methods of Runtime for secrets.

#include "runtime/secret_values.h"

#include "base/text/encoding.h"
#include "runsdk/runtime.h"
#include "runtime/core.h"

namespace runsdk {
namespace {

// A secret's name can reveal who has logged in where, so the store keeps only its hash.
std::string SecretId(const std::string& name) {
  if (name.empty()) throw Error(code::kInvalidOption, "a secret needs a name");
  return internal::ToHex(internal::Digest({"secret", name}));
}

std::string SecretContext(const std::string& id) {
  return internal::ContextOf(internal::Sealed::kSecret, id);
}

}  // namespace

void internal::ReadSecret(Services& services, const std::string& name, Callback<Value> done) {
  const std::string id = SecretId(name);
  if (!services.has_store())
    return done(services.secrets.contains(id) ? services.secrets.at(id) : Value());
  const auto read = [id](Stored& stored) {
    const auto row = stored.vault.Read([&] { return stored.vault.store().FindSecret(id); });
    return row ? Vault::Open(stored.vault.keys(), SecretContext(id), row->sealed) : Value();
  };
  services.UseStore<Value>(read, std::move(done));
}

void Runtime::Secret(const std::string& name, const std::optional<Owner>&, Callback<Value> done) {
  core_->Submit(std::move(done), [&](const Callback<Value>& safe) {
    SecretId(name);
    return
        [&services = core_->services(), name, safe] { internal::ReadSecret(services, name, safe); };
  });
}

void Runtime::SetSecret(const std::string& name, const Value& value, const std::optional<Owner>&,
                        Callback<bool> done) {
  core_->Submit(std::move(done), [&](const Callback<bool>& safe) {
    if (std::ssize(value.text()) > kDefaultLimits.value_bytes)
      throw Error(code::kInvalidOption, "a secret may have at most 16 MiB");
    return [&services = core_->services(), id = SecretId(name), value, safe] {
      if (!services.has_store()) {
        const bool had = services.secrets.erase(id) > 0;
        if (!value.is_undefined()) services.secrets[id] = value;
        return safe(had);
      }
      const auto write = [id, value](internal::Stored& stored) {
        internal::Vault& vault = stored.vault;
        bool had = false;
        vault.Write(true, [&] {
          had = vault.store().FindSecret(id).has_value();
          if (value.is_undefined()) return vault.store().DeleteSecret(id);
          vault.store().PutSecret({.id = id, .sealed = vault.Seal(SecretContext(id), value)});
        });
        return had;
      };
      services.UseStore<bool>(write, safe);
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
