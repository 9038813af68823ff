#include "server/apps/frame_warnings.h"

#include <algorithm>
#include <array>

#include "base/text/strings.h"
#include "server/addresses.h"

namespace runsdk::server {
namespace {

constexpr size_t kMostFrameWarnings = 20;

// Something that needs an origin, and the text that shows its use.
struct OriginNeed {
  std::string_view text;
  const char* problem;
  // If set, checks what follows the text.
  bool (*applies)(std::string_view rest) = nullptr;
  bool is_in_css = false;
};

bool IsNameCharacter(char one) {
  return std::isalnum(static_cast<unsigned char>(one)) != 0 || one == '_' || one == '$';
}

// Whether the arguments of `open(` end with the `false` that makes a request synchronous.
bool OpensSynchronously(std::string_view rest) {
  const std::string_view arguments = rest.substr(0, rest.find_first_of(");\n"));
  return std::ranges::count(arguments, ',') == 2 && arguments.ends_with("false");
}

bool NamesSvgFile(std::string_view rest) {
  return rest.substr(0, rest.find('>')).find(".svg#") != std::string::npos;
}

bool NamesApiPath(std::string_view rest) {
  return rest.substr(std::min(rest.find_first_not_of(" \"'"), rest.size())).starts_with("/api/");
}

constexpr std::array<OriginNeed, 11> kOriginNeeds{{
    {"indexedDB", "IndexedDB throws; use localStorage or the server module"},
    {"document.cookie", "document.cookie throws; use localStorage"},
    {"caches.open", "the Cache API throws"},
    {"navigator.locks", "navigator.locks refuses each request"},
    {"new Worker", "a worker does not start from a file"},
    {"new SharedWorker", "a worker does not start from a file"},
    {"new EventSource", "EventSource does not connect; use fetch"},
    {"location.pathname",
     "location.pathname starts with /frames/ and a ticket; use location.hash or location.search"},
    {".open(", "a synchronous XMLHttpRequest throws; use fetch", OpensSynchronously},
    {"<use", "<use> loads nothing from another file; put the SVG into the page", NamesSvgFile},
    {"url(", "a style sheet loads nothing from /api/; use <img> or a style attribute", NamesApiPath,
     true},
}};

// Returns the place of the first use that is not in a comment line, or npos.
size_t FirstUse(std::string_view source, const OriginNeed& need) {
  static constexpr size_t kLookAround = 200;
  for (size_t at = 0; (at = source.find(need.text, at)) != std::string::npos; ++at) {
    const std::string_view rest = source.substr(at + need.text.size(), kLookAround);
    const std::string_view before =
        source.substr(at - std::min(at, kLookAround), std::min(at, kLookAround));
    const bool is_in_name =
        (IsNameCharacter(need.text.front()) && !before.empty() && IsNameCharacter(before.back())) ||
        (IsNameCharacter(need.text.back()) && !rest.empty() && IsNameCharacter(rest.front()));
    const std::string_view line = internal::Trim(before.substr(before.rfind('\n') + 1));
    const bool is_in_comment = line.starts_with("//") || line.starts_with('*');
    if (!is_in_name && !is_in_comment && (!need.applies || need.applies(rest))) return at;
  }
  return std::string::npos;
}

}  // namespace

std::vector<std::string> OpaqueFrameWarnings(Runtime& runtime, const AppFiles& files) {
  std::vector<std::string> warnings;
  for (const auto& [path, content] : files) {
    const std::string type = ContentTypeOf(path);
    const bool is_css = type.starts_with("text/css");
    const bool has_code = type.starts_with("text/html") || type.starts_with("text/javascript");
    if (!path.starts_with("public/") || (!is_css && !has_code)) continue;
    const std::string source = BytesOf(content);
    for (const OriginNeed& need : kOriginNeeds) {
      const size_t at = need.is_in_css == is_css ? FirstUse(source, need) : std::string::npos;
      if (at == std::string::npos || warnings.size() == kMostFrameWarnings) continue;
      const auto line = std::ranges::count(std::string_view(source).substr(0, at), '\n') + 1;
      warnings.push_back(path + ":" + std::to_string(line) + ": " + need.problem +
                         ". This server gives apps no origin of their own, which `runsdk serve "
                         "--app-domain NAME` would.");
    }
  }
  if (!warnings.empty() && !HasServerWithoutAppOrigins(runtime)) warnings.clear();
  return warnings;
}

}  // namespace runsdk::server
