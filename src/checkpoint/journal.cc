#include "checkpoint/journal.h"

#include <limits>
#include <stdexcept>
#include <utility>

#include "base/os/crypto.h"
#include "base/text/encoding.h"

namespace runsdk::internal {
namespace {

constexpr char kHeaderName[] = "header";

struct Line {
  std::string name;
  Value record;
};

Line TakeLine(std::string_view& rest) {
  const size_t end = rest.find('\n');
  if (end == std::string_view::npos) throw std::runtime_error("a line is cut short");
  const Value line = Value::Parse(std::string(rest.substr(0, end)), Value::kMaxDepth,
                                  std::numeric_limits<int64_t>::max() / 2);
  rest.remove_prefix(end + 1);
  const auto parts = line.As<std::vector<Value>>();
  return {.name = parts.at(0).As<std::string>(), .record = parts.at(1)};
}

template <size_t kIndex = 0>
entry::Any ReadEntry(const Line& line) {
  if constexpr (kIndex == std::variant_size_v<entry::Any>) {
    throw std::runtime_error("an unknown entry");
  } else {
    using Entry = std::variant_alternative_t<kIndex, entry::Any>;
    if (line.name == Entry::kName) return line.record.As<Entry>();
    return ReadEntry<kIndex + 1>(line);
  }
}

template <class Read>
auto Reading(const Read& read) {
  try {
    return read();
  } catch (const std::bad_alloc&) {
    throw;
  } catch (const std::exception& error) {
    throw Error(code::kUnsupportedFormat,
                std::string("cannot read the run's journal: ") + error.what());
  }
}

}  // namespace

template <class Record>
void Journal::WriteLine(std::string_view name, const Record& record) {
  const Value line = ValueWriter().BeginArray().String(name).Write(record).EndArray().Finish();
  size_ += std::ssize(line.text()) + 1;
  if (!keep_text_) return;
  // A long line would otherwise fill the text exactly, and the next byte would copy all of it.
  if (std::cmp_greater(size_, text_.capacity())) text_.reserve(2 * static_cast<size_t>(size_));
  text_.append(line.text()) += '\n';
}

Journal::Journal(Header header, bool keep_text)
    : ledger_(std::move(header)), keep_text_(keep_text) {
  WriteLine(kHeaderName, ledger_.header());
}

Journal Journal::Parse(std::string text, std::optional<int64_t> events_after) {
  std::string_view rest = text;
  Journal journal = Reading([&] {
    const Line first = TakeLine(rest);
    const Value format = first.record["format"];
    if (first.name != kHeaderName || (format != 1 && format != Header().format)) {
      throw std::runtime_error("it is of a format that this version does not know; upgrade runsdk");
    }
    return Journal(first.record.As<Header>());
  });
  if (events_after) journal.journal_events_.KeepAfter(*events_after);
  journal.ApplyLines(rest);
  journal.size_ = std::ssize(text);
  journal.text_ = std::move(text);
  return journal;
}

void Journal::Extend(std::string_view text) {
  ApplyLines(text);
  size_ += std::ssize(text);
  text_ += text;
}

void Journal::ApplyLines(std::string_view lines) {
  Reading([&] {
    while (!lines.empty()) {
      const entry::Any entry = ReadEntry(TakeLine(lines));
      ledger_.Apply(entry);
      journal_events_.Note(entry, ledger_, 0);
    }
  });
}

void Journal::Begin() {
  if (!attempt_) return;
  const entry::Attempt attempt = *std::exchange(attempt_, std::nullopt);
  Add(attempt);
  begun_ = true;
}

void Journal::Add(const entry::Any& entry) {
  Begin();
  ledger_.Apply(entry);
  std::visit([this](const auto& one) { WriteLine(one.kName, one); }, entry);
  journal_events_.Note(entry, ledger_, size_);
}

void Journal::EndAttempt() {
  attempt_.reset();
  begun_ = false;
  ledger_.ForgetCauses();
  journal_events_.KeepNone();
}

Journal Journal::Fork(std::optional<int64_t> pause, const std::string& run_id, Millis now) const {
  const std::string& from = ledger_.header().run_id;
  const auto refuse = [&](const std::string& problem) {
    throw Error(code::kCannotFork, "the run " + from + " " + problem);
  };
  const std::string pauses = "its pauses so far: " + std::to_string(ledger_.pauses());
  if (!pause && ledger_.status() != Status::kPaused)
    refuse("is not paused; name the pause to fork at (" + pauses + ")");
  if (pause && (*pause < 1 || *pause > ledger_.pauses()))
    refuse("has no pause " + std::to_string(*pause) + " (" + pauses + ")");

  size_t end = pause ? 0 : text_.size() - 1;
  const std::string mark = std::string("\n[\"") + entry::Paused::kName + "\",";
  for (int64_t i = 0; i < pause.value_or(0); ++i) end = text_.find('\n', text_.find(mark, end) + 1);
  Journal fork = Parse(text_.substr(0, end + 1));
  // A fork has new idempotency keys, so even an idempotent call could take effect twice.
  for (const uint32_t call : fork.ledger_.open_calls()) {
    const CallState& state = fork.ledger_.calls()[call];
    if (state.doubts > 0)
      refuse("has a call to " + fork.ledger_.FunctionOf(state) +
             " whose outcome is unknown at that pause, so it cannot be forked there");
  }
  fork.Add(
      entry::Forked{.run_id = run_id, .from = from, .time = now, .seed = ToHex(RandomBytes(48))});
  return fork;
}

std::string Journal::Hash() const { return Sha256(text_); }

Outcome Journal::ToOutcome() const {
  Outcome outcome = ledger_.ToOutcome();
  outcome.usage.journal_bytes = size_;
  return outcome;
}

}  // namespace runsdk::internal
