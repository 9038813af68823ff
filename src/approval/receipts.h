#pragma once

// The format of receipts. See docs/audit.md.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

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

// Returns the `published` members of an erasure's receipt. `numbers` must be sorted.
Value ListOfBlanks(const std::string& subject, const std::vector<int64_t>& numbers);

// These read a receipt as WholeReceipt assembles it.
Millis TimeOfReceipt(const Value& receipt);
inline bool IsBlank(const Value& details) { return details == Value::Object(); }

}  // namespace runsdk::internal
