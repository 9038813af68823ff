#include "hostfns/importer.h"

#include <algorithm>
#include <utility>

#include "base/text/utf8.h"

namespace runsdk::internal {
namespace {

constexpr size_t kMaxNameBytes = 1024;

// A loader may well put the name after a folder, which it then cannot leave.
bool IsModuleName(const std::string& name) {
  const auto is_odd = [](unsigned char c) { return c < ' ' || c == '\\'; };
  const std::string steps = "/" + name + "/";
  return name.size() <= kMaxNameBytes && IsUtf8(name) && std::ranges::none_of(name, is_odd) &&
         !steps.starts_with("//") && steps.find("/./") == std::string::npos &&
         steps.find("/../") == std::string::npos;
}

}  // namespace

void NoteOfferedModules(const RuntimeOptions& options, Header& header) {
  for (const auto& [name, source] : options.modules) header.modules.push_back(name);
  if (!options.packages.empty()) header.packages = options.packages;
}

std::shared_ptr<const HostFunction> MakeImporter(const std::map<std::string, std::string>& modules,
                                                 const PackageLoader& packages,
                                                 const ModuleLoader& loader) {
  if (modules.empty() && !packages && !loader) return nullptr;
  std::map<std::string, Value> sources;
  for (const auto& [name, source] : modules) {
    if (!IsModuleName(name)) {
      throw Error(code::kInvalidOption,
                  "\"" + Excerpt(name, 100) +
                      "\" cannot name a module; write it as in csv or lib/money.js");
    }
    if (!IsUtf8(source)) throw Error(code::kInvalidOption, "the module " + name + " is not UTF-8");
    sources.emplace(name, source);
  }
  const auto load = [sources = std::move(sources), packages, loader](Call& call,
                                                                     const std::string& name) {
    if (const auto found = sources.find(name); found != sources.end()) return found->second;
    if (auto result = packages ? packages(name) : std::nullopt) return *result;
    const auto source = loader && IsModuleName(name) ? loader(call, name) : std::nullopt;
    return source ? Value(*source) : Value(nullptr);
  };
  return std::make_shared<const HostFunction>(HostFunction{
      .options = {.effect = Effect::kRead,
                  .execution = loader || packages ? Execution::kThread : Execution::kCallback,
                  .synchronous = true},
      .run = [load](Call& call, const Value& args, const Callback<Value>& done) {
        done(load(call, args[0].As<std::string>()));
      }});
}

std::shared_ptr<const HostFunction> WithPinned(const HostFunction& importer, const Value& sources) {
  std::map<std::string, Value> pinned;
  sources.ForEachElement(
      [&](const Value& pair) { pinned.emplace(pair[0].As<std::string>(), pair[1]); });
  return std::make_shared<const HostFunction>(
      HostFunction{.options = importer.options,
                   .run = [pinned = std::move(pinned), load = importer.run](
                              Call& call, const Value& args, const Callback<Value>& done) {
                     const auto found = pinned.find(args[0].As<std::string>());
                     found == pinned.end() ? load(call, args, done) : done(found->second);
                   }});
}

}  // namespace runsdk::internal
