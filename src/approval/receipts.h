#pragma once

// The format of receipts, and the check of their chain. See docs/audit.md.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/model/records.h"
#include "runsdk/audit.h"

namespace runsdk::internal {

// A receipt's place in the chain. By default, the place before the first.
struct Link {
  int64_t number = 0;
  std::string hash = std::string(64, '0');
};

// Of the receipt whose signed text this is.
Link LinkOf(int64_t number, std::string_view text);

// An object of named arguments, with a size and a hash in the place of each that is long.
Value Abridge(const Value& arguments);

// The receipt of a decision on a request. If `decided` is null, the receipt of its expiry.
Receipt ReceiptOfDecision(const RequestStanding& standing, const TimedDecision* decided,
                          Millis time);

// With a random member, so that their hash tells nothing of them.
Value Salted(const Value& details);
// What is signed, of the receipt that follows `last`. Its details are salted.
std::string SignedText(const Receipt& receipt, const Link& last, std::string_view sealed_details);
// A line of an export.
Value WholeReceipt(const std::string& text, const std::string& signature, const Value& details);

// Takes the receipts of a store or an export, in the order in which they stand there.
class ChainCheck {
 public:
  // As in AuditOptions. Throws INVALID_OPTION if one is malformed.
  ChainCheck(std::string_view key, std::string_view head);

  void AddStored(int64_t number, const std::string& run_id, const std::string& text,
                 const std::string& signature, const std::string& sealed_details);
  void AddExported(std::string line);

  // No later receipt can change the report.
  bool done() const { return problem_ && problem_->kind != Kind::kMissing; }
  AuditReport Report() const;

 private:
  using Kind = AuditReport::Problem::Kind;

  // `sound` says that what is kept beside the signed text fits it.
  void Add(const std::string& text, const std::string& signature, bool sound);
  void Find(Kind kind, const std::string& what);

  std::string key_;
  std::optional<Link> head_;
  Link last_;
  std::optional<AuditReport::Problem> problem_;
};

}  // namespace runsdk::internal
