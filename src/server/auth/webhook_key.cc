#include "server/auth/webhook_key.h"

#include <openssl/crypto.h>
#include <openssl/evp.h>

#include <charconv>
#include <ranges>

namespace runsdk::server {
namespace {

constexpr std::string_view kSecretMark = "whsec_";

const unsigned char* In(std::string_view bytes) {
  return reinterpret_cast<const unsigned char*>(bytes.data());
}
unsigned char* Out(void* bytes) { return static_cast<unsigned char*>(bytes); }

// A key is just the size of a digest.
Key Mac(std::string_view key, std::string_view bytes) {
  // Its configuration would be looked for where the library was built.
  static const bool kStarted = OPENSSL_init_crypto(OPENSSL_INIT_NO_LOAD_CONFIG, nullptr) == 1;
  Key mac;
  if (!kStarted ||
      EVP_Q_mac(nullptr, "HMAC", nullptr, "SHA256", nullptr, key.data(), key.size(), In(bytes),
                bytes.size(), Out(mac.bytes.data()), mac.bytes.size(), nullptr) == nullptr)
    throw std::runtime_error("OpenSSL failed");
  return mac;
}

std::string Base64Of(std::string_view bytes) {
  std::string text(((bytes.size() + 2) / 3 * 4) + 1, '\0');
  text.resize(static_cast<size_t>(
      EVP_EncodeBlock(Out(text.data()), In(bytes), static_cast<int>(bytes.size()))));
  return text;
}

int64_t SecondsOf(Time time) {
  return std::chrono::floor<std::chrono::seconds>(time).time_since_epoch().count();
}

}  // namespace

std::string RandomHex() { return Key::Generate().ToHex(); }
std::string HashOf(std::string_view bytes) { return MacOf("runsdk serve", bytes); }
std::string MacOf(std::string_view key, std::string_view bytes) { return Mac(key, bytes).ToHex(); }

bool AreSame(std::string_view a, std::string_view b) {
  return a.size() == b.size() && CRYPTO_memcmp(a.data(), b.data(), a.size()) == 0;
}

WebhookKey::WebhookKey(std::string_view secret) : bytes_(secret) {
  if (secret.starts_with(kSecretMark)) {
    secret.remove_prefix(kSecretMark.size());
    const int size =
        EVP_DecodeBlock(Out(bytes_.data()), In(secret), static_cast<int>(secret.size()));
    bytes_.resize(
        static_cast<size_t>(std::max<int64_t>(size - std::ranges::count(secret, '='), 0)));
  }
  if (bytes_.size() < 16)
    throw Error(code::kInvalidOption,
                "the secret of a webhook needs at least 16 bytes, and after whsec_ is base64");
}

std::string WebhookKey::SecretOf(std::string_view bytes) {
  return std::string(kSecretMark) + Base64Of(bytes);
}

std::string WebhookKey::SignatureOf(const std::string& id, const std::string& seconds,
                                    std::string_view body) const {
  const Key mac = Mac(bytes_, (id + "." + seconds + ".").append(body));
  return "v1," + Base64Of({reinterpret_cast<const char*>(mac.bytes.data()), mac.bytes.size()});
}

Headers WebhookKey::Sign(const std::string& id, Time time, std::string_view body) const {
  const std::string seconds = std::to_string(SecondsOf(time));
  return {{"webhook-id", id},
          {"webhook-timestamp", seconds},
          {"webhook-signature", SignatureOf(id, seconds, body)}};
}

bool WebhookKey::Verifies(const Incoming& incoming, Time now) const {
  static constexpr int64_t kLeewaySeconds = 300;
  const std::string id = incoming.Header("webhook-id");
  const std::string stamp = incoming.Header("webhook-timestamp");
  uint32_t seconds = 0;
  const char* end = stamp.data() + stamp.size();
  // With a dot in it, one signature could stand for two ids.
  if (id.empty() || id.find('.') != std::string::npos ||
      std::from_chars(stamp.data(), end, seconds).ptr != end ||
      std::abs(SecondsOf(now) - seconds) > kLeewaySeconds)
    return false;
  const std::string expected = SignatureOf(id, stamp, incoming.body);
  const std::string given = incoming.Header("webhook-signature");
  return std::ranges::any_of(given | std::views::split(' '), [&](const auto& one) {
    return AreSame({one.begin(), one.end()}, expected);
  });
}

}  // namespace runsdk::server
