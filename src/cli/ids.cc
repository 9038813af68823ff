#include "cli/ids.h"

#include <vector>

#include "cli/printer.h"

namespace runsdk::cli {

std::string FullId(Runtime& runtime, const std::string& typed,
                   std::initializer_list<IdKind> kinds) {
  // With fewer digits, a slip of the finger would too often be the start of another id.
  static constexpr size_t kFewestDigits = 4;
  static constexpr size_t kAllDigits = 24;
  static constexpr size_t kMostShown = 10;

  std::vector<std::string> found;
  for (const auto& [marker, unknown_code] : kinds) {
    const bool has_marker = typed.starts_with(marker);
    const std::string digits = typed.substr(has_marker ? marker.size() : 0);
    if (digits.find_first_not_of("0123456789abcdef") != std::string::npos) continue;
    if (has_marker && digits.size() >= kAllDigits) return typed;
    if (digits.size() < kFewestDigits) {
      throw Error(unknown_code, "\"" + typed +
                                    "\" is too short for an id; give at least its first " +
                                    std::to_string(kFewestDigits) + " digits");
    }
    const std::vector<std::string> ids =
        runtime.FindIds(std::string(marker) + digits, kMostShown + 1).get();
    found.insert(found.end(), ids.begin(), ids.end());
  }
  if (found.size() <= 1) return found.empty() ? typed : found.front();

  if (found.size() > kMostShown) {
    found.resize(kMostShown);
    found.emplace_back("and more");
  }
  throw Error(code::kInvalidOption,
              typed + " is the start of several ids, counting those that have ended:\n  " +
                  Join(found, "\n  ") + "\nType more of the id");
}

}  // namespace runsdk::cli
