#include "runtime/oversight/audit.h"

#include <fcntl.h>

#include <limits>

#include "approval/receipts.h"
#include "base/os/descriptor.h"
#include "base/text/encoding.h"
#include "base/text/utf8.h"
#include "runsdk/text.h"

namespace runsdk::internal {
namespace {

// Receipts are read in pages, so that runs can use the store in between.
constexpr int64_t kPage = 200;
constexpr size_t kChunkBytes = 1 << 20;
constexpr size_t kMaxLineBytes = size_t{1} << 30;

// Calls the function that it is given inside a read transaction.
using StoreReader = std::function<void(const std::function<void(Store&)>&)>;

StoreReader ReaderOf(Services& services, const std::string& path) {
  if (path.empty()) {
    return [&services](const auto& work) {
      services.AwaitStore(
          [&](Stored& stored) { stored.vault.Read([&] { work(stored.vault.store()); }); });
    };
  }
  return [&services,
          store = std::make_shared<Store>(OpenDatabase(path, false), false)](const auto& work) {
    services.CheckOpen();
    store->Transact(Store::Mode::kRead, [&] { work(*store); });
  };
}

void CheckStore(const StoreReader& read, ChainCheck& chain) {
  // Start below any number, so that a row with a negative number cannot escape the check.
  ReceiptQuery query{.after = std::numeric_limits<int64_t>::min(), .limit = kPage};
  for (std::vector<ReceiptRow> rows; !chain.done(); query.after = rows.back().number) {
    read([&](Store& store) { rows = store.ReadReceipts(query); });
    if (rows.empty()) return;
    for (const ReceiptRow& row : rows)
      chain.AddStored(row.number, row.run_id, row.text, row.signature, row.sealed_details);
  }
}

void CheckFile(Services& services, const std::string& path, ChainCheck& chain) {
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
  for (bool more = true; more && !chain.done();) {
    services.CheckOpen();
    more = read_more(std::max(kChunkBytes, text.size()));
    if (!more) text += '\n';
    size_t start = 0;
    for (size_t end = 0; (end = text.find('\n', start)) != std::string::npos; start = end + 1) {
      const std::string_view line = TrimToken(std::string_view(text).substr(start, end - start));
      if (!line.empty() && !chain.done()) chain.AddExported(std::string(line));
    }
    text.erase(0, start);
  }
}

}  // namespace

void ForEachReceipt(Services& services, const std::function<void(const Value&)>& visit) {
  for (ReceiptQuery query{.limit = kPage};;) {
    const auto page =
        services.AwaitStore([&](Stored& stored) { return stored.receipts.Read(query); });
    if (page.empty()) return;
    for (const Value& receipt : page) visit(receipt);
    const auto last = page.back()["number"].As<int64_t>();
    if (last <= std::exchange(query.after, last)) throw Damaged("order of receipts");
  }
}

AuditReport Verify(Services& services, const AuditOptions& options) {
  const bool has_store = !options.store.empty() || services.has_store();
  if (!has_store && !options.file.empty() && options.key.empty())
    throw Error(code::kInvalidOption,
                "to verify an export, give the public key, or the store that has it");
  std::string key = options.key;
  if (key.empty())
    ReaderOf(services, options.store)([&](Store& store) { key = PublicKeyOf(store); });
  if (options.key.empty() && !key.empty() && FromHex(key).value_or("").size() != 32)
    throw Damaged("public key");
  if (key.empty() && !options.file.empty())
    throw Error(
        code::kInvalidOption,
        "this store has signed nothing, so it has no key for the export; give the public key");
  ChainCheck chain(key, options.head);
  options.file.empty() ? CheckStore(ReaderOf(services, options.store), chain)
                       : CheckFile(services, options.file, chain);
  return chain.Report();
}

}  // namespace runsdk::internal
