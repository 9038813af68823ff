// Describes an outcome for the model that wrote the script.

#include <algorithm>
#include <functional>
#include <numeric>
#include <vector>

#include "base/value/sketch.h"
#include "runsdk/outcome.h"

namespace runsdk {
namespace {

using internal::Cut;

// One section of the text. It renders itself in at most the given number of bytes.
using Part = std::function<std::string(size_t)>;

std::string TextOf(const Value& value) {
  return value.As<std::optional<std::string>>().value_or("");
}

std::vector<Value> ListOf(const Value& value) {
  return value.As<std::optional<std::vector<Value>>>().value_or(std::vector<Value>());
}

// Indents continuation lines, so that text from a script cannot pass for one of our own lines.
std::string Indented(std::string_view text) {
  std::string out;
  char last = 0;
  for (const char c : text) {
    if (c != '\n' && c != '\r') {
      out += c;
    } else if (c == '\r' || last != '\r') {
      out += "\n  ";
    }
    last = c;
  }
  return out;
}

std::string AtLine(const Value& record) {
  const auto line = record["line"].As<std::optional<int>>();
  return line ? " at line " + std::to_string(*line) : "";
}

Part Fixed(std::string text) {
  return [text = std::move(text)](size_t room) { return Cut(text, room); };
}

// If the lines do not fit, the middle ones are dropped, since the first and the last say the most.
Part Lines(const std::string& heading, std::vector<std::string> lines) {
  return [heading, lines = std::move(lines)](size_t room) -> std::string {
    static constexpr size_t kMarkBytes = 32;
    std::string whole = heading;
    for (size_t i = 0; i < lines.size() && whole.size() <= room; ++i) whole += "\n  " + lines[i];
    if (lines.empty() || whole.size() <= room) return lines.empty() ? "" : whole;

    const size_t usable = room - std::min(room, heading.size() + kMarkBytes);
    const size_t line_bytes = usable / std::min<size_t>(lines.size(), 4);
    std::string head;
    std::string tail;
    size_t taken = 0;
    for (; taken < lines.size(); ++taken) {
      const bool from_end = taken % 2 == 1;
      const std::string line =
          Cut("\n  " + lines[from_end ? lines.size() - 1 - (taken / 2) : taken / 2],
              std::max<size_t>(line_bytes, 40));
      if (head.size() + tail.size() + line.size() > usable) break;
      from_end ? tail.insert(0, line) : head.append(line);
    }
    const size_t left_out = lines.size() - taken;
    return Cut(heading + head +
                   (left_out > 0 ? "\n  ... " + std::to_string(left_out) + " more" : "") + tail,
               room);
  };
}

void AddFailure(const Value& error, std::vector<Part>& parts) {
  parts.push_back(Fixed("Failed with " + Indented(TextOf(error["code"])) + AtLine(error) + ": " +
                        Indented(TextOf(error["message"]))));
  const std::string stack = TextOf(error["stack"]);
  const size_t frames = stack.find("\n    at ");
  if (frames != stack.rfind("\n    at "))
    parts.push_back(Fixed("Stack:" + Indented(stack.substr(frames))));
  if (error["resumable"] == true)
    parts.push_back(Fixed(
        "The script is not at fault, and the application can resume it. Do not send it again."));
}

void AddPause(const Value& outcome, size_t room, std::vector<Part>& parts) {
  const std::vector<Value> requests = ListOf(outcome["requests"]);
  const std::string wake_at = TextOf(outcome["wakeAt"]);
  parts.push_back(
      Fixed((requests.empty() ? "Paused until " + wake_at : "Paused until a person decides") +
            ". It goes on from there, so do not send it again."));
  std::vector<std::string> lines;
  for (const Value& request : requests) {
    const std::string reason = TextOf(request["reason"]);
    const std::string summary = internal::Cut(TextOf(request["summary"]),
                                              std::max<size_t>(room / 2 / requests.size(), 120));
    lines.push_back(Indented(TextOf(request["kind"]) + " of " + summary +
                             (reason.empty() ? "" : ": " + reason)));
  }
  parts.push_back(Lines("Waiting for:", std::move(lines)));
}

// Lists the calls that a second try must not repeat, and those that were denied.
Part CallsWorthKnowing(const Value& outcome) {
  const bool completed = outcome["status"] == "completed";
  std::vector<std::pair<std::string, int>> groups;
  for (const Value& call : ListOf(outcome["calls"])) {
    const Value status = call["status"];
    const bool wrote = status == "succeeded" && call["effect"] != "read";
    if (!(wrote && !completed) && status != "unknown" && status != "denied") continue;
    std::string fate =
        wrote ? "took effect" : (status == "denied" ? "was denied" : "may have taken effect");
    fate = TextOf(call["function"]) + AtLine(call) + " " + fate;
    if (groups.empty() || groups.back().first != fate) groups.emplace_back(std::move(fate), 0);
    ++groups.back().second;
  }
  std::vector<std::string> lines;
  lines.reserve(groups.size());
  for (const auto& [fate, count] : groups)
    lines.push_back(count == 1 ? fate : fate + " (" + std::to_string(count) + " times)");
  return Lines("Calls not to repeat:", std::move(lines));
}

Part Logs(const Value& outcome) {
  std::vector<std::string> lines;
  for (const Value& log : ListOf(outcome["logs"])) {
    const Value level = log["level"];
    lines.push_back((level == "warn" || level == "error" ? TextOf(level) + ": " : "") +
                    Indented(TextOf(log["text"])));
  }
  return Lines("Logs:", std::move(lines));
}

// Fits the parts into `room` bytes. Short parts stay whole, and long ones share the rest evenly.
std::string Fit(const std::vector<Part>& parts, size_t room) {
  std::vector<std::string> texts;
  texts.reserve(parts.size());
  for (const Part& part : parts) texts.push_back(part(room));
  // If there is too little room for every part, keep the first ones, which say how the run ended.
  static constexpr size_t kLeastShare = 60;
  texts.resize(std::clamp<size_t>(room / kLeastShare, 1, texts.size()));
  std::vector<size_t> order(texts.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](size_t i) { return texts[i].size(); });
  size_t left = room + 1;
  for (size_t done = 0; done < order.size(); ++done) {
    std::string& text = texts[order[done]];
    const size_t share = (left / (order.size() - done)) - 1;
    if (text.size() > share) text = parts[order[done]](share);
    if (!text.empty()) left -= text.size() + 1;
  }
  std::string out;
  for (const std::string& text : texts)
    out.append(out.empty() || text.empty() ? "" : "\n").append(text);
  return out;
}

}  // namespace

std::string ModelText(const Value& outcome, int64_t max_chars) {
  if (max_chars < 1) throw Error(code::kInvalidOption, "max_chars must be at least 1");
  const auto room = static_cast<size_t>(std::min<int64_t>(max_chars, int64_t{1} << 30));
  const Value status = outcome["status"];
  std::vector<Part> parts;
  if (status == "failed") {
    AddFailure(outcome["error"], parts);
  } else if (status == "paused") {
    AddPause(outcome, room, parts);
  } else if (status != "completed") {
    parts.push_back(Fixed("Still running."));
  } else if (const Value value = outcome["value"]; value.is_undefined()) {
    parts.push_back(Fixed("Completed with no result."));
  } else {
    parts.emplace_back([value](size_t bytes) {
      const std::string opening = "Completed. Result: ";
      return Cut(opening + internal::Sketch(value, bytes - std::min(bytes, opening.size())), bytes);
    });
  }
  for (Part part : {CallsWorthKnowing(outcome), Logs(outcome)}) {
    if (!part(room).empty()) parts.push_back(std::move(part));
  }
  return Fit(parts, room);
}

}  // namespace runsdk
