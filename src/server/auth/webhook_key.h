#pragma once

#include <string>
#include <string_view>

#include "server/http.h"

namespace runsdk::server {

// Webhooks are signed as the Standard Webhooks specification has it.
class WebhookKey {
 public:
  // "whsec_" and base64, or any other text as it is. Throws INVALID_OPTION.
  explicit WebhookKey(std::string_view secret);
  static std::string SecretOf(std::string_view bytes);

  Headers Sign(const std::string& id, Time time, std::string_view body) const;
  // Also that it was signed within five minutes of `now`.
  bool Verifies(const Incoming& incoming, Time now) const;

 private:
  std::string SignatureOf(const std::string& id, const std::string& seconds,
                          std::string_view body) const;

  std::string bytes_;
};

}  // namespace runsdk::server
