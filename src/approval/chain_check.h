#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "approval/receipts.h"

namespace runsdk::internal {

// Verifies a chain of receipts. Add them in the order in which the store or the export has them.
class ChainCheck {
 public:
  // `trusted_key` and `head` are as in AuditOptions. Throws INVALID_OPTION if either is malformed.
  // `first_key` is the key that is said to have signed the first receipt. If it is not the trusted
  // key, the chain must lead to the trusted key.
  ChainCheck(std::string_view trusted_key, std::string_view first_key, std::string_view head);

  void AddStored(int64_t number, const std::string& run_id, const std::string& text,
                 const std::string& signature, const std::string& sealed_details);
  void AddExported(std::string line);

  // Whether the report is final, so that later receipts need not be added.
  bool done() const { return problem_ && problem_->kind != Kind::kMissing; }
  AuditReport Report() const;

 private:
  using Kind = AuditReport::Problem::Kind;
  // How the data that is stored beside the signed text compares with it.
  enum class Details : uint8_t { kSound, kBlank, kAltered };

  void Add(const std::string& text, const std::string& signature, Details details);
  void Follow(const Value& receipt);
  void Find(Kind kind, const std::string& what);

  std::string trusted_key_;
  // The key that must have signed the next receipt.
  std::string key_;
  bool met_trusted_key_ = false;
  std::optional<Link> head_;
  Link last_;
  // The blank receipts that no erasure has listed so far, each with the hash of the receipt before.
  std::map<int64_t, std::string> unlisted_;
  std::optional<AuditReport::Problem> problem_;
};

}  // namespace runsdk::internal
