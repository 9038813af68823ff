#include "checkpoint/keyring.h"

#include <fcntl.h>

#include <algorithm>
#include <filesystem>

#include "base/os/crypto.h"
#include "base/os/descriptor.h"
#include "base/text/encoding.h"
#include "runsdk/text.h"

namespace runsdk::internal {
namespace {

constexpr size_t kIdBytes = 8;
constexpr size_t kSaltBytes = 16;
constexpr size_t kNonceBytes = 12;
constexpr size_t kPrefixBytes = kIdBytes + kSaltBytes + kNonceBytes;

// Each message has a key of its own, so random nonces never come near GCM's limit for one key.
std::string MessageKey(std::string_view secret, std::string_view prefix) {
  return HmacSha256(secret, "runsdk seal 1" + std::string(prefix.substr(kIdBytes, kSaltBytes)));
}

std::string_view NonceOf(std::string_view prefix) {
  return prefix.substr(kIdBytes + kSaltBytes, kNonceBytes);
}

// The file appears complete or not at all. If two processes race, one wins and both use its key.
bool CreateKeyFile(const std::string& path) {
  const std::string draft = path + "." + ToHex(RandomBytes(8));
  const Descriptor file(open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  const bool made = file && WriteAll(file.get(), Key::Generate().ToHex() + "\n") &&
                    fsync(file.get()) == 0 &&
                    (link(draft.c_str(), path.c_str()) == 0 || errno == EEXIST);
  const int error = errno;
  unlink(draft.c_str());
  const Descriptor folder(
      open(std::filesystem::path(path).parent_path().c_str(), O_RDONLY | O_CLOEXEC));
  fsync(folder.get());
  errno = error;
  return made;
}

}  // namespace

Keyring::Keyring(const std::vector<Key>& keys) {
  for (const Key& key : keys) {
    if (key.bytes == Key().bytes) {
      throw Error(code::kInvalidOption, "a key is all zeros; make one with Key::Generate");
    }
    const std::string secret(AsChars(key.bytes));
    keys_.push_back(
        {.id = HmacSha256(secret, "runsdk key id").substr(0, kIdBytes), .secret = secret});
  }
}

std::map<std::string, Keyring> Keyring::Split() const {
  std::map<std::string, Keyring> each;
  for (const Entry& key : keys_)
    each.emplace(ToHex(key.id), std::vector<Key>()).first->second.keys_ = {key};
  return each;
}

std::string Keyring::Seal(std::string_view context, std::string_view plaintext) const {
  const std::string prefix = keys_.front().id + RandomBytes(kSaltBytes + kNonceBytes);
  std::string sealed = prefix;
  AppendEncrypted(sealed, MessageKey(keys_.front().secret, prefix), NonceOf(prefix), context,
                  plaintext);
  return sealed;
}

std::optional<std::string> Keyring::Open(std::string_view context, std::string_view sealed,
                                         std::string_view subject) const {
  if (sealed.size() < kPrefixBytes) return std::nullopt;
  const std::string_view id = sealed.substr(0, kIdBytes);
  const auto key = std::ranges::find(keys_, id, &Entry::id);
  if (key == keys_.end()) {
    throw Error(code::kUnknownKey, std::string(subject) + " was sealed with a key (id " +
                                       ToHex(id) + ") that this runtime does not have");
  }
  return Decrypt(MessageKey(key->secret, sealed), NonceOf(sealed), context,
                 sealed.substr(kPrefixBytes));
}

Key LoadKeyFile(const std::string& path, bool may_create) {
  const auto refuse = [&](const std::string& problem) {
    return Error(code::kInvalidStore, "the store's key file " + path + " " + problem);
  };
  if (access(path.c_str(), F_OK) != 0 && errno == ENOENT) {
    if (!may_create)
      throw refuse(
          "is missing, and its runs cannot be read without it; restore it, or pass `keys`");
    if (!CreateKeyFile(path)) throw refuse("cannot be made: " + ErrnoText());
  }
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  std::string bytes;
  if (!file || !ReadAll(file.get(), 1024, bytes)) throw refuse("cannot be read: " + ErrnoText());
  try {
    return Key::FromHex(DecodeText(bytes).value_or(""));
  } catch (const Error& error) {
    throw refuse(std::string("is damaged: ") + error.what());
  }
}

}  // namespace runsdk::internal
