#include "runtime/oversight/audit.h"

#include <fcntl.h>

#include <filesystem>
#include <limits>

#include "approval/chain_check.h"
#include "base/os/descriptor.h"
#include "base/text/encoding.h"
#include "base/text/utf8.h"
#include "runsdk/plain_json.h"
#include "runsdk/text.h"

namespace runsdk::internal {
namespace {

// Receipts are read in pages, so that runs can use the store in between.
constexpr int64_t kPage = 200;
constexpr size_t kChunkBytes = 1 << 20;
constexpr size_t kMaxLineBytes = size_t{1} << 30;

void CheckStore(Services& services, Store& store, ChainCheck& chain) {
  // Start below any number, so that a row with a negative number cannot escape the check.
  for (int64_t after = std::numeric_limits<int64_t>::min(); !chain.done(); services.CheckOpen()) {
    const auto rows = store.Select<SignedRow>(
        {.text = "WHERE number > ? ORDER BY number LIMIT ?", .parameters = {after, kPage}});
    if (rows.empty()) return;
    for (const SignedRow& row : rows)
      chain.AddStored(row.number, row.run_id, row.text, row.signature, row.sealed_details);
    after = rows.back().number;
  }
}

// Calls `visit` with each line of an export, until it returns false.
void ForEachLine(Services& services, const std::string& path,
                 const std::function<bool(std::string_view)>& visit) {
  const auto refuse = [&](const std::string& problem) {
    throw Error(code::kInvalidOption,
                "cannot read the receipts in " + Excerpt(path, 4096) + ": " + problem);
  };
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  std::string text;
  const auto read_more = [&](size_t bytes) {
    const size_t had = text.size();
    if (!file || !ReadAll(file.get(), had + bytes, text)) refuse(ErrnoText());
    if (text.size() > kMaxLineBytes) refuse("a line, or a file in UTF-16, may have 1 GiB");
    return text.size() > had;
  };
  read_more(kChunkBytes);
  if (text.starts_with("SQLite format")) refuse("it is a store, not an export");
  // A NUL at the start means UTF-16, which is how PowerShell saves a command's output.
  if (text.substr(0, 4).find('\0') != std::string::npos) {
    read_more(kMaxLineBytes);
    const auto decoded = DecodeText(text);
    if (!decoded) refuse("it is not text");
    text = decoded.value_or("");
  }
  for (bool more = true; more;) {
    services.CheckOpen();
    more = read_more(std::max(kChunkBytes, text.size()));
    if (!more) text += '\n';
    size_t start = 0;
    for (size_t end = 0; (end = text.find('\n', start)) != std::string::npos; start = end + 1) {
      const std::string_view line = TrimToken(std::string_view(text).substr(start, end - start));
      if (!line.empty() && !visit(line)) return;
    }
    text.erase(0, start);
  }
}

AuditReport CheckFile(Services& services, const AuditOptions& options, const std::string& key,
                      const std::string& first_key) {
  ChainCheck chain(key, first_key, options.head);
  ForEachLine(services, options.file, [&](std::string_view line) {
    chain.AddExported(std::string(line));
    return !chain.done();
  });
  AuditReport report = chain.Report();
  // An export that failed leaves an empty file, which must not pass for a sound trail.
  if (report.ok() && report.receipts == 0)
    throw Error(code::kInvalidOption, "the export holds no receipts, so nothing was verified");
  return report;
}

// If the trusted key did not sign the first receipt, the first change of key names the key that
// did.
AuditReport VerifyFile(Services& services, const AuditOptions& options, const std::string& key) {
  AuditReport report = CheckFile(services, options, key, key);
  std::error_code ignored;
  if (report.ok() || report.receipts > 0 ||
      !std::filesystem::is_regular_file(options.file, ignored))
    return report;
  std::string first_key;
  ForEachLine(services, options.file, [&](std::string_view line) {
    if (line.find("oldKey") == std::string::npos) return true;
    auto receipt = Result<Value>::Of([&] { return Value::Parse(std::string(line)); });
    if (receipt.ok()) first_key = TextIn(receipt.value(), "oldKey");
    return first_key.empty();
  });
  return first_key.empty() ? report : CheckFile(services, options, key, first_key);
}

// Returns how many of the receipts that wait are damaged. Without the key, none can be signed.
int64_t SignIfPossible(Stored& stored) {
  const bool any_waits = !stored.vault.store()
                              .Numbers({.text = "SELECT place FROM unsigned_receipts LIMIT 1"})
                              .empty();
  if (!any_waits || !Result<bool>::Of([&] { return stored.vault.own_keys(), true; }).ok()) return 0;
  return stored.receipts.CatchUp();
}

}  // namespace

void ForEachReceipt(Services& services, const std::function<void(const Value&)>& visit) {
  StoredReceipts& receipts = services.stored().receipts;
  receipts.CatchUp();
  for (ReceiptQuery query{.limit = kPage};; services.CheckOpen()) {
    const std::vector<Value> page = receipts.Read(query);
    if (page.empty()) return;
    for (const Value& receipt : page) {
      if (!IsBlank(receipt["details"])) visit(receipt);
    }
    const auto last = page.back()["number"].As<int64_t>();
    if (last <= std::exchange(query.after, last)) throw Damaged("order of receipts");
  }
}

AuditReport Verify(Services& services, const AuditOptions& options) {
  if (!options.file.empty() && !options.key.empty())
    return VerifyFile(services, options, options.key);
  if (options.store.empty() && !services.has_store() && !options.file.empty())
    throw Error(code::kInvalidOption,
                "to verify an export, give the public key, or the store that has it");
  std::optional<Store> other;
  if (!options.store.empty())
    other.emplace(options.store,
                  Store::Opening{.may_migrate = false, .oldest_version = 1, .only_reads = true});
  Store& store = other ? *other : services.stored().vault.store();
  const int64_t damaged = other || !options.file.empty() ? 0 : SignIfPossible(services.stored());

  const std::string first_key = FirstPublicKeyOf(store);
  const bool is_key = FromHex(first_key).value_or("").size() == 32;
  if (options.key.empty() && !first_key.empty() && !is_key) throw Damaged("public key");
  if (!options.file.empty()) {
    if (is_key) return VerifyFile(services, options, first_key);
    throw Error(
        code::kInvalidOption,
        "this store has signed nothing, so it has no key for the export; give the public key");
  }
  const auto check = [&](const std::string& first) {
    ChainCheck chain(options.key.empty() ? first_key : options.key, first, options.head);
    CheckStore(services, store, chain);
    return chain.Report();
  };
  // The store's record of its first key matters only if the trusted key is a later one.
  AuditReport report = check(options.key.empty() ? first_key : options.key);
  if (!report.ok() && report.receipts == 0 && !options.key.empty() && is_key)
    report = check(first_key);
  if (store.version() > 1)
    report.waiting = store.Numbers({.text = "SELECT count(*) FROM unsigned_receipts"}).at(0);
  if (damaged > 0 && report.ok()) {
    report.problem = {.receipt = report.receipts + 1,
                      .message = "a receipt was altered before it could be signed"};
  }
  return report;
}

}  // namespace runsdk::internal
