#include "server/apps/review.h"

#include <algorithm>

#include "base/text/nearest.h"
#include "server/apps/frame_warnings.h"
#include "server/apps/module_review.h"
#include "server/apps/storage.h"
#include "server/auth/hashes.h"
#include "server/http.h"
#include "server/web/assets.h"

namespace runsdk::server {
namespace {

constexpr size_t kMaxRecentReviews = 16;
constexpr size_t kMaxFindings = 20;

std::string PlaceInManifest(const AppFiles& files, const std::string& word) {
  return PlaceOfText("app.json", BytesOf(files.at("app.json")), '"' + word + '"');
}

void ReviewWants(const AppFiles& files, const std::optional<ServerOffer>& offer,
                 Findings& findings) {
  const Manifest manifest = ManifestOf(files);
  const auto patterns = manifest.functions.value_or(std::vector<std::string>());
  const bool wants_http = manifest.http && !manifest.http->empty();
  if (!offer) {
    if (patterns.empty() && !wants_http) return;
    findings.warnings.emplace_back(
        "app.json: no server is running on this store, so it is not known whether the server has "
        "the functions that the app asks for");
    return;
  }
  if (wants_http && std::ranges::count(offer->functions, "fetch") == 0) {
    findings.faults.push_back(PlaceInManifest(files, "http") +
                              "this server lets no app fetch a URL. It needs --http, or endpoints "
                              "in its configuration.");
  }
  const FunctionSet own = StorageOfApps();
  std::vector<std::string_view> names(offer->functions.begin(), offer->functions.end());
  std::erase(names, "fetch");
  for (const auto& [name, function] : own.all()) names.emplace_back(name);
  for (const std::string& pattern : patterns) {
    const auto overlaps = [&](std::string_view name) { return PatternsOverlap(pattern, name); };
    if (std::ranges::any_of(names, overlaps)) continue;
    const auto is_inside = [&](std::string_view name) { return name.starts_with(pattern + "."); };
    const std::string advice =
        std::ranges::any_of(names, is_inside)
            ? "For all functions of that namespace, write " + Quoted(pattern + ".*") + "."
            : "The nearest name is " + Quoted(internal::Nearest(pattern, names)) + ".";
    findings.faults.push_back(PlaceInManifest(files, pattern) + "the server has no function " +
                              Quoted(pattern) + ". " + advice);
  }
}

void ReviewPages(Runtime& sandbox, const AppFiles& files, Findings& findings) {
  // The script needs only the names of the files that hold no code.
  std::map<std::string, std::string> pages;
  bool has_code = false;
  for (const auto& [path, content] : files) {
    if (!path.starts_with("public/")) continue;
    const std::string type = ContentTypeOf(path);
    const std::string bytes = BytesOf(content);
    const bool is_code = type.starts_with("text/javascript") || type.starts_with("text/css") ||
                         (type.starts_with("text/html") && bytes.find('<') != std::string::npos);
    pages[path] = is_code ? bytes : "";
    has_code = has_code || is_code;
  }
  if (!has_code) return;
  const Outcome outcome = sandbox
                              .Run(std::string(Asset("page_review.js")),
                                   {.input = pages, .limits = {.memory_bytes = int64_t{256} << 20}})
                              .get();
  if (!outcome.completed()) {
    findings.warnings.push_back("public/: the pages could not be checked: " +
                                outcome.error.message);
    return;
  }
  auto found = outcome.value.As<Findings>();
  std::ranges::move(found.faults, std::back_inserter(findings.faults));
  std::ranges::move(found.warnings, std::back_inserter(findings.warnings));
}

// The texts quote an app's code, and end up in terminals and in a model's context.
void TidyFindings(std::vector<std::string>& texts) {
  static constexpr size_t kMaxBytes = 600;
  if (const size_t count = texts.size(); count > kMaxFindings) {
    texts.resize(kMaxFindings);
    texts.push_back("and " + std::to_string(count - kMaxFindings) + " more");
  }
  for (std::string& text : texts) {
    text = VisibleText(text.substr(0, kMaxBytes));
    std::ranges::replace(text, '\n', ' ');
  }
}

}  // namespace

Findings AppReviewer::Review(const AppFiles& files) {
  Findings findings = ReviewCode(files);
  std::ranges::move(OpaqueFrameWarnings(runtime_, files), std::back_inserter(findings.warnings));
  TidyFindings(findings.faults);
  TidyFindings(findings.warnings);
  return findings;
}

Findings AppReviewer::ReviewCode(const AppFiles& files) {
  const std::optional<ServerOffer> offer = OfferOfRunningServers(runtime_);
  const std::string key = HashOf(Value::Array({files, offer}).text());
  std::unique_lock lock(mutex_);
  for (const auto& [known, findings] : recent_) {
    if (known == key) return findings;
  }
  lock.unlock();

  Findings findings;
  ReviewWants(files, offer, findings);
  ReviewServerModule(analyzer_.sandbox(), files, offer, findings);
  ReviewPages(analyzer_.sandbox(), files, findings);

  lock.lock();
  recent_.emplace_front(key, findings);
  if (recent_.size() > kMaxRecentReviews) recent_.pop_back();
  return findings;
}

}  // namespace runsdk::server
