// How much a SQLite store grows when runs use a large source or value that it already holds.

#include <atomic>
#include <filesystem>
#include <span>

#include "fleet/rows.h"

namespace runsdk::bench {
namespace {

// Closes the runtime before it measures, so that SQLite has moved its log into the database.
double KilobytesAfter(int times, const std::function<void(Runtime&)>& step,
                      const RuntimeOptions& options) {
  Runtime runtime(options);
  for (int i = 0; i < times; ++i) step(runtime);
  Check(runtime.VerifyAudit().get().ok(), "the audit");
  runtime.Close();
  uintmax_t bytes = 0;
  for (const std::string& path : {options.store, options.store + "-wal"})
    bytes += std::filesystem::exists(path) ? std::filesystem::file_size(path) : 0;
  return static_cast<double>(bytes) / 1000;
}

Figures GrowthBy(const std::function<void(Runtime&)>& step, const RuntimeOptions& options) {
  static constexpr int kFurther = 10;
  const double before = KilobytesAfter(0, step, options);
  const double first = KilobytesAfter(1, step, options);
  const double last = KilobytesAfter(kFurther, step, options);
  return {{"first_kB", first - before}, {"each_further_kB", (last - first) / kFurther}};
}

}  // namespace

Figures GrowthByModule() {
  Stores stores(Backend::kSqlite);
  RuntimeOptions options = stores.New();
  std::atomic<size_t> loaded = 0;
  options.load_module = [&](Call&, const std::string& name) -> std::optional<std::string> {
    std::string source = test::ReadFile(RUNSDK_NODE_MODULES "/" + name);
    if (source.empty()) return std::nullopt;
    loaded += source.size();
    return source;
  };
  const auto import_zod = [&](Runtime& runtime) {
    loaded = 0;
    CheckReturns(runtime.Run("import { z } from 'zod/index.js'; z.number().parse(7)").get(), 7,
                 "a run with zod");
  };
  Figures figures = GrowthBy(import_zod, options);
  figures["source_kB"] = static_cast<double>(loaded) / 1000;
  return figures;
}

Figures GrowthByPhoto() {
  Stores stores(Backend::kSqlite);
  RuntimeOptions options = stores.New();
  options.functions = Kv();
  const std::string text = RandomText(3'000'000);
  const auto bytes = std::as_bytes(std::span(text));
  const Value photo = Bytes(bytes.begin(), bytes.end());
  CheckReturns(Runtime(options).Run("await kv.set('photo', input); 1", {.input = photo}).get(), 1,
               "storing the photo");
  const auto view = [&](Runtime& runtime) {
    CheckReturns(runtime.Run("return kv.get('photo')").get(), photo, "viewing the photo");
  };
  return GrowthBy(view, options);
}

}  // namespace runsdk::bench
