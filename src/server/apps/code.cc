#include "server/apps/code.h"

#include <algorithm>
#include <filesystem>
#include <ranges>

#include "server/http.h"
#include "server/web/assets.h"

namespace runsdk::server {
namespace {

[[noreturn]] void RefuseApp(const std::string& message) { throw ScriptError(kInvalidApp, message); }

void CheckPath(const std::string& path) {
  const auto is_plain = [](const auto& part) {
    const std::string_view step(part.begin(), part.end());
    return !step.empty() && !step.starts_with('.') &&
           step.find_first_of("\\\t\n") == std::string::npos;
  };
  if (path.empty() || path.size() > 200 || VisibleText(path) != path ||
      !std::ranges::all_of(path | std::views::split('/'), is_plain))
    RefuseApp(
        "the path " + Quoted(path) +
        " must be relative and up to 200 bytes, with no step that is empty or starts with a dot");
}

void CheckManifest(const Manifest& manifest, const AppFiles& files) {
  if (manifest.title.value_or("").size() > 200) RefuseApp("its title is longer than 200 bytes");
  const std::set<std::string> wants = manifest.Wants();
  if (wants.size() > 64 ||
      std::ranges::any_of(wants, [](const std::string& want) { return want.size() > 400; }))
    RefuseApp("it may want at most 64 things, of 400 bytes each");
  for (const std::string& pattern : manifest.functions.value_or(std::vector<std::string>())) {
    if (pattern == "fetch") RefuseApp("for fetch, list the URLs in `http`");
  }
  for (const std::string& url : manifest.http.value_or(std::vector<std::string>()))
    Http({.endpoints = {{.url = url}}});
  std::vector<std::string> entrances = manifest.webhooks.value_or(std::vector<std::string>());
  for (const auto& [name, schedule] :
       manifest.schedules.value_or(std::map<std::string, Schedule>()))
    entrances.push_back(name);
  std::ranges::for_each(entrances, CheckName);
  if (!entrances.empty() && ServerPathOf(files).empty())
    RefuseApp("schedules and webhooks need a server.js or a server.ts");
}

// The parser counts bytes, which no editor shows.
std::string ProblemInManifest(std::string_view text, const std::string& problem) {
  static constexpr std::string_view kAtByte = "invalid JSON at byte ";
  if (!problem.starts_with(kAtByte)) return "app.json: " + problem;
  const size_t byte = std::stoul(problem.substr(kAtByte.size()));
  const auto line = std::ranges::count(text.substr(0, byte - 1), '\n') + 1;
  return "app.json:" + std::to_string(line) + ": invalid JSON" + problem.substr(problem.find(':')) +
         ". JSON allows no comments, and no comma after the last entry.";
}

}  // namespace

std::set<std::string> Manifest::Wants() const {
  std::set<std::string> wants;
  const auto add = [&](const std::string& start,
                       const std::optional<std::vector<std::string>>& list) {
    for (const std::string& one : list.value_or(std::vector<std::string>()))
      wants.insert(start + one);
  };
  add("call ", functions);
  add("fetch ", http);
  add("take the webhook ", webhooks);
  for (const auto& [name, schedule] : schedules.value_or(std::map<std::string, Schedule>()))
    wants.insert("run " + name + " at \"" + schedule.cron + "\" in " +
                 schedule.timeZone.value_or("UTC"));
  if (shared == true) wants.insert("let others in your scope copy its code");
  return wants;
}

std::vector<std::string> Manifest::WantsBeyond(const Manifest& granted) const {
  const std::set<std::string> had = granted.Wants();
  std::vector<std::string> beyond;
  for (const std::string& want : Wants()) {
    const auto covers = [&](const std::string& one) {
      return one == want || (one.starts_with("call ") && one.ends_with('*') &&
                             want.starts_with(one.substr(0, one.size() - 1)));
    };
    if (std::ranges::none_of(had, covers)) beyond.push_back(want);
  }
  return beyond;
}

void CheckName(const std::string& name) {
  if (name.empty() || name.size() > 40 || name.starts_with('-') ||
      name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-") != std::string::npos)
    RefuseApp("a name has 1 to 40 small letters, digits and hyphens, unlike " + Quoted(name));
}

void CheckFiles(AppFiles& files) {
  static constexpr size_t kMaxFiles = 500;
  static constexpr size_t kMaxBytes = size_t{2} << 20;
  if (files.size() > kMaxFiles) RefuseApp("an app may have at most 500 files");
  size_t total = 0;
  for (auto& [path, content] : files) {
    CheckPath(path);
    if (content.kind() != Value::Kind::kString && content.kind() != Value::Kind::kBytes)
      RefuseApp(Quoted(path) + " is neither a string nor bytes");
    const std::string bytes = BytesOf(content);
    total += bytes.size();
    if (total > kMaxBytes) RefuseApp("an app may have at most 2 MiB");
    if (const auto inside = files.lower_bound(path + "/");
        inside != files.end() && inside->first.starts_with(path + "/"))
      RefuseApp(Quoted(path) + " is both a file and a folder");
    if (!ContentTypeOf(path).ends_with("utf-8")) continue;
    const std::optional<std::string> text = DecodeText(bytes);
    if (!text)
      RefuseApp(Quoted(path) + " is not text in UTF-8, or in UTF-16 with a byte order mark");
    content = text.value();
  }
  if (files.contains("server.js") && files.contains("server.ts"))
    RefuseApp("it has both a server.js and a server.ts");
  if (ServerPathOf(files).empty() && !files.contains("public/index.html"))
    RefuseApp("an app needs a server.js, a server.ts or a public/index.html");
}

Manifest ManifestOf(const AppFiles& files) try {
  if (!files.contains("app.json")) return {};
  const auto manifest = ParsePlainJson(BytesOf(files.at("app.json"))).As<Manifest>();
  CheckManifest(manifest, files);
  return manifest;
} catch (const Error& error) {
  RefuseApp(ProblemInManifest(BytesOf(files.at("app.json")), error.what()));
}

std::string ServerPathOf(const AppFiles& files) {
  if (files.contains("server.js")) return "server.js";
  return files.contains("server.ts") ? "server.ts" : "";
}

std::string BytesOf(const Value& content) {
  if (content.kind() != Value::Kind::kBytes) return content.As<std::string>();
  const auto bytes = content.As<Bytes>();
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

std::string ContentTypeOf(const std::string& path) {
  static const std::map<std::string, std::string> kTexts{
      {".html", "text/html"},      {".css", "text/css"},  {".js", "text/javascript"},
      {".mjs", "text/javascript"}, {".ts", "text/plain"}, {".txt", "text/plain"},
      {".md", "text/plain"},       {".csv", "text/csv"},  {".json", "application/json"},
      {".svg", "image/svg+xml"}};
  static const std::map<std::string, std::string> kOthers{
      {".png", "image/png"},       {".jpg", "image/jpeg"},
      {".jpeg", "image/jpeg"},     {".gif", "image/gif"},
      {".webp", "image/webp"},     {".avif", "image/avif"},
      {".ico", "image/x-icon"},    {".woff2", "font/woff2"},
      {".mp3", "audio/mpeg"},      {".mp4", "video/mp4"},
      {".webm", "video/webm"},     {".wav", "audio/wav"},
      {".ogg", "audio/ogg"},       {".m4a", "audio/mp4"},
      {".woff", "font/woff"},      {".ttf", "font/ttf"},
      {".otf", "font/otf"},        {".bmp", "image/bmp"},
      {".pdf", "application/pdf"}, {".wasm", "application/wasm"},
      {".xml", "application/xml"}, {".htm", "text/html"},
      {".cjs", "text/javascript"}, {".vtt", "text/vtt"},
      {".ics", "text/calendar"},   {".webmanifest", "application/manifest+json"}};
  const std::string ending = LowerCase(std::filesystem::path(path).extension().string());
  if (kTexts.contains(ending)) return kTexts.at(ending) + "; charset=utf-8";
  return kOthers.contains(ending) ? kOthers.at(ending) : "application/octet-stream";
}

std::string DiffOf(const AppFiles& before, const AppFiles& after) {
  AppFiles all = before;
  all.insert(after.begin(), after.end());
  std::string diff;
  for (const auto& [path, content] : all) {
    const auto in = [&](const AppFiles& files) {
      return files.contains(path) ? std::optional(BytesOf(files.at(path))) : std::nullopt;
    };
    diff += Patch(path, in(before), in(after));
  }
  return diff;
}

AppFiles StarterFiles() {
  return {{"app.json", "{}\n"},
          {"server.js", std::string(Asset("server.js"))},
          {"public/index.html", std::string(Asset("index.html"))}};
}

std::string ModulePathOf(const AppFiles& files, const std::string& name) {
  // TypeScript has its imports end in .js.
  for (const std::string& path : {name, name + ".js", name + ".ts",
                                  std::filesystem::path(name).replace_extension(".ts").string()}) {
    if (files.contains(path)) return path;
  }
  return "";
}

std::optional<std::string> LoadAppModule(Call& call, const std::string& name) {
  const auto* files = std::any_cast<std::shared_ptr<const AppFiles>>(&call.context());
  const std::string path = files == nullptr ? "" : ModulePathOf(**files, name);
  if (path.empty()) return std::nullopt;
  // Code that a diff would not show must not run.
  std::string code = BytesOf((*files)->at(path));
  if (code.find('\0') != std::string::npos || DecodeText(code) != code)
    RefuseApp(Quoted(path) + " is not text in UTF-8 without a byte order mark");
  return code;
}

}  // namespace runsdk::server
