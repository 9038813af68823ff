#include "hostfns/search.h"

#include <algorithm>
#include <ranges>
#include <vector>

#include "hostfns/declarations.h"
#include "hostfns/names.h"
#include "hostfns/ranking.h"

namespace runsdk::internal {

std::string GlobalsOf(const FunctionSet& functions, size_t max_bytes) {
  std::string text;
  std::string_view last;
  for (const auto& [name, function] : functions.all()) {
    const std::string_view global = StepsOf(name)[0];
    if (global == last) continue;
    if (text.size() > max_bytes) return text + " and more";
    text += (text.empty() ? "" : ", ") + ScriptName(last = global);
  }
  return text;
}

std::string Search(const FunctionSet& functions, std::string_view query, int64_t limit,
                   int64_t max_chars) {
  if (limit < 1 || max_chars < 1)
    throw Error(code::kInvalidOption, "a search needs a limit and a max_chars of at least 1");
  const auto room = static_cast<size_t>(max_chars);
  const std::vector<const NamedFunction*> ranked = Rank(functions, query);
  if (ranked.empty()) {
    const std::string globals = GlobalsOf(functions, 400);
    return ("// No function fits those words." + (globals.empty() ? "" : " There are: " + globals) +
            "\n")
        .substr(0, room);
  }

  const auto best = [&](size_t count) { return Declarations(std::span(ranked).first(count)); };
  const size_t most = std::min(ranked.size(), static_cast<size_t>(limit));
  const auto counts = std::views::iota(size_t{1}, most + 1);
  const auto shown =
      static_cast<size_t>(std::ranges::partition_point(
                              counts, [&](size_t count) { return best(count).size() <= room; }) -
                          counts.begin());
  std::string text = best(shown);

  // Names cost little, and a name is a query that finds its function.
  std::string left_out;
  for (size_t i = shown; i < most; ++i) {
    const std::string more =
        (left_out.empty() ? "// No room for: " : ", ") + ScriptName(ranked[i]->first);
    if (text.size() + left_out.size() + more.size() >= room) break;
    left_out += more;
  }
  return left_out.empty() ? text : text + left_out + "\n";
}

}  // namespace runsdk::internal
