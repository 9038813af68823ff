#pragma once

// The format of receipts, and the check of their chain. See docs/audit.md.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/model/records.h"
#include "runsdk/audit.h"

namespace runsdk::internal {

// A receipt's position in the hash chain. The default is the position before the first receipt.
struct Link {
  int64_t number = 0;
  std::string hash = std::string(64, '0');
};

// Returns the link of the receipt whose signed text is `text`.
Link LinkOf(int64_t number, std::string_view text);

// Returns the named arguments, with each long one replaced by its size and hash.
Value Abridge(const Value& arguments);

// The receipt of a decision on a request. If `decided` is null, the receipt of its expiry.
Receipt ReceiptOfDecision(const RequestStanding& standing, const TimedDecision* decided,
                          Millis time);

// Adds a random member to `details`, so that their hash reveals nothing about them.
Value Salted(const Value& details);
// Returns the text to sign for the receipt that follows `last`. Its details must already be salted.
std::string SignedText(const Receipt& receipt, const Link& last, std::string_view sealed_details);
// Assembles a receipt as it appears on one line of an export.
Value WholeReceipt(const std::string& text, const std::string& signature, const Value& details);

// Verifies a chain of receipts. Add them in the order in which the store or the export has them.
class ChainCheck {
 public:
  // `key` and `head` are as in AuditOptions. Throws INVALID_OPTION if either is malformed.
  ChainCheck(std::string_view key, std::string_view head);

  void AddStored(int64_t number, const std::string& run_id, const std::string& text,
                 const std::string& signature, const std::string& sealed_details);
  void AddExported(std::string line);

  // Whether the report is final, so that later receipts need not be added.
  bool done() const { return problem_ && problem_->kind != Kind::kMissing; }
  AuditReport Report() const;

 private:
  using Kind = AuditReport::Problem::Kind;

  // `sound` says whether the data stored beside the signed text agrees with it.
  void Add(const std::string& text, const std::string& signature, bool sound);
  void Find(Kind kind, const std::string& what);

  std::string key_;
  std::optional<Link> head_;
  Link last_;
  std::optional<AuditReport::Problem> problem_;
};

}  // namespace runsdk::internal
