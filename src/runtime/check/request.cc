#include "runtime/check/request.h"

#include <algorithm>
#include <string_view>
#include <unordered_set>

#include "base/model/limits.h"
#include "base/text/identifier.h"
#include "hostfns/importer.h"
#include "hostfns/names.h"

namespace runsdk::internal {
namespace {

using WordSet = std::unordered_set<std::string_view>;

// The guest asks TypeScript about a syntax error only if `cpu_ms` and `memory_bytes` are ample, as
// a run's are by default. The CPU time that a check really gets is given with its delivery.
constexpr ResolvedLimits kCheckLimits = [] {
  ResolvedLimits limits = kDefaultLimits;
  limits.memory_bytes = 192 * kMiB;
  limits.value_bytes = kMiB;
  limits.value_depth = 4;
  limits.log_bytes = 0;
  limits.calls = 0;
  return limits;
}();

// A letter beyond ASCII ends a word, since it may as well be a space.
WordSet AsciiWordsIn(std::string_view text) {
  WordSet words;
  for (size_t start = 0, end = 0; end <= text.size(); ++end) {
    if (end < text.size() && IsIdentifierPart(text[end])) continue;
    if (end > start) words.insert(text.substr(start, end - start));
    start = end + 1;
  }
  return words;
}

// Whether the source has the last step of the name, with its hyphens or with underscores.
bool MayBeMentioned(std::string_view name, const WordSet& source_words) {
  const std::string_view last = name.substr(name.rfind('.') + 1);
  if (IsIdentifier(last)) return source_words.contains(last);
  const auto is_spelt = [&](std::string_view spelling) {
    return std::ranges::all_of(AsciiWordsIn(spelling),
                               [&](std::string_view word) { return source_words.contains(word); });
  };
  return is_spelt(last) || (last.find('-') != std::string_view::npos && is_spelt(ScriptName(last)));
}

void WriteDescribed(ValueWriter& out, const std::string& name, const HostFunction& function) {
  out.BeginObject().Member("name", name).Member("parameterNames", function.options.parameters);
  out.Member("parameters", function.parameters_schema).Member("result", function.result_schema);
  out.Member("synchronous", function.options.synchronous);
  out.Member("isFetch", function.standard_fetch);
  out.Member("dropsKeys", function.options.unknown_keys == UnknownKeys::kDrop).EndObject();
}

bool IsOfferedToScripts(const std::string& name, const HostFunction& function) {
  return function.concludes.empty() && name != kImportFunction;
}

}  // namespace

Header CheckHeader(const CheckJob& job, const RuntimeOptions& options) {
  Header header{.source = job.source,
                .seed = std::string(96, '0'),
                .time_zone = "UTC",
                .locale = "en-US",
                .limits = kCheckLimits,
                .dialect = kCheckProfile,
                .node_built_ins = true};
  NoteOfferedModules(options, header);
  if (!job.functions) return header;
  std::vector<std::string> names;
  for (const auto& [name, function] : job.functions->all()) {
    if (IsOfferedToScripts(name, *function)) names.push_back(name);
  }
  header.functions = std::move(names);
  return header;
}

Delivery CheckStart(const CheckJob& job, const RuntimeOptions& options) {
  const WordSet words = AsciiWordsIn(job.source);
  ValueWriter out;
  out.BeginArray().BeginObject().Key("described").BeginArray();
  if (job.functions) {
    for (const auto& [name, function] : job.functions->all()) {
      if (IsOfferedToScripts(name, *function) && MayBeMentioned(name, words))
        WriteDescribed(out, name, *function);
    }
  }
  out.EndArray().Key("variables").BeginArray();
  for (const auto& [name, type] : job.variables)
    out.BeginArray().String(name).String(MayBeMentioned(name, words) ? type : "").EndArray();
  out.EndArray().Member("globals", job.globals).Member("inSession", job.in_session);
  out.Member("hasUnlistedVariables", job.has_unlisted_variables);
  out.Member("hasLoader", static_cast<bool>(options.load_module));
  return {.kind = Delivery::Kind::kStart, .value = out.EndObject().EndArray().Finish()};
}

}  // namespace runsdk::internal
