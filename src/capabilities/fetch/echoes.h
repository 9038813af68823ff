#pragma once

#include <string>
#include <vector>

namespace runsdk::internal {

// Finds tokens where a server repeats them: in either case, with any of their characters escaped as
// in a URL, JSON or HTML, in UTF-16, in hexadecimal, or inside base64.
class Echoes {
 public:
  explicit Echoes(const std::vector<std::string>& tokens);

  // Puts "[secret]" in the place of each.
  void Scrub(std::string& text) const;

 private:
  // In lower case.
  std::vector<std::string> forms_;
};

}  // namespace runsdk::internal
