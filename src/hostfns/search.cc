#include "hostfns/search.h"

#include <algorithm>
#include <vector>

#include "base/text/strings.h"
#include "base/value/sketch.h"
#include "hostfns/declarations.h"
#include "hostfns/names.h"

namespace runsdk::internal {

namespace {

constexpr size_t kLeastOutlineBytes = 200;

// For a function that is too long to declare: a comment with as much of its bare signature as fits.
std::string Outline(const NamedFunction& named, size_t max_bytes) {
  std::string signature = SignatureText(named.first, *named.second, false);
  std::ranges::replace(signature, '\n', ' ');
  return Cut("// In short: " + signature, max_bytes - 1) + "\n";
}

}  // namespace

std::string GlobalsOf(const FunctionSet& functions, size_t max_bytes) {
  std::string text;
  std::string_view last;
  for (const auto& [name, function] : functions.all()) {
    const std::string_view global = Split(name, '.')[0];
    if (global == last) continue;
    if (text.size() > max_bytes) return text + " and more";
    text += (text.empty() ? "" : ", ") + ScriptName(last = global);
  }
  return text;
}

std::string Search(Ranker& ranker, const FunctionSet& functions, std::string_view query,
                   int64_t limit, int64_t max_chars) {
  if (limit < 1 || max_chars < 1)
    throw Error(code::kInvalidOption, "a search needs a limit and a max_chars of at least 1");
  const auto room = static_cast<size_t>(max_chars);
  const std::vector<const NamedFunction*> ranked = ranker.Rank(functions, query);
  if (ranked.empty()) {
    const std::string globals = GlobalsOf(functions, 400);
    return ("// No function fits those words." + (globals.empty() ? "" : " There are: " + globals) +
            "\n")
        .substr(0, room);
  }

  // Together, declarations are no longer than apart, but for the numbers that tell types apart.
  std::vector<const NamedFunction*> shown;
  std::vector<const NamedFunction*> others;
  std::string text;
  size_t used = 0;
  for (const NamedFunction* const& named :
       std::span(ranked).first(std::min(ranked.size(), static_cast<size_t>(limit)))) {
    const size_t size = Declarations({&named, 1}).size();
    if (used + size <= room) {
      shown.push_back(named);
      used += size;
    } else if (named == ranked[0] && room >= kLeastOutlineBytes) {
      text = Outline(*named, room * 3 / 4);
      used = text.size();
    } else {
      others.push_back(named);
    }
  }
  for (; text.size() + Declarations(shown).size() > room; shown.pop_back())
    others.push_back(shown.back());
  text += Declarations(shown);

  // Names cost little, and a name is a query that finds its function.
  std::string left_out;
  for (const NamedFunction* named : others) {
    const std::string more =
        (left_out.empty() ? "// No room for: " : ", ") + ScriptName(named->first, *named->second);
    if (text.size() + left_out.size() + more.size() >= room) break;
    left_out += more;
  }
  return left_out.empty() ? text : text + left_out + "\n";
}

}  // namespace runsdk::internal
