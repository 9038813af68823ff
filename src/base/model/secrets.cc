#include "base/model/secrets.h"

#include <algorithm>
#include <span>

#include "base/model/arguments.h"
#include "base/text/utf8.h"
#include "base/value/json_text.h"
#include "base/value/parts.h"
#include "runsdk/convert.h"

namespace runsdk::internal {
namespace {

using Kind = Value::Kind;
using Steps = std::span<const std::string>;

constexpr size_t kPieceBytes = 64;

Value Redacted(const Value& value, const std::vector<Steps>& paths,
               const std::function<void(const Value&)>& found, bool unchecked) {
  const Kind kind = value.kind();
  if (paths.empty() || kind <= Kind::kNull) return value;
  const bool goes_on = std::ranges::none_of(paths, &Steps::empty);
  const auto below = [&](std::string_view key, bool in_list) {
    std::vector<Steps> rest;
    for (const Steps path : paths) {
      if (path[0] == key) rest.push_back(path.subspan(1));
      if (in_list && !PositionOf(path[0])) rest.push_back(path);
    }
    return rest;
  };
  try {
    if (goes_on && kind == Kind::kArray) {
      return MapElements(value, [&](size_t at, const Value& element) {
        return Redacted(element, below(std::to_string(at), true), found, unchecked);
      });
    }
    const auto lacks_key = [&](Steps path) { return value[path[0]].is_undefined(); };
    if (goes_on && kind == Kind::kObject && !(unchecked && std::ranges::any_of(paths, lacks_key))) {
      return MapMembers(value, [&](std::string_view key, const Value& member) {
        return Redacted(member, below(key, false), found, unchecked);
      });
    }
  } catch (const ValueMismatch&) {  // NOLINT(bugprone-empty-catch): then all of it is redacted.
  }
  if (found) found(value);
  return kind == Kind::kArray && goes_on ? Value::Array({kRedacted}) : Value(kRedacted);
}

bool IsByName(Steps place) {
  return !place.empty() && (place[0] == kByName || place[0] == kByNameIfObject);
}

// Turns each place that is by name into a plain path, or leaves it out if `args` cannot have it.
Places PlainPlacesIn(const Value& args, const Places& places) {
  auto list = Result<std::vector<Value>>::Of([&] { return args.As<std::vector<Value>>(); });
  Places plain;
  std::ranges::remove_copy_if(places, std::back_inserter(plain), IsByName);
  if (!list.ok() || list.value().empty() || list.value().back().kind() != Kind::kObject)
    return plain;
  const size_t last = list.value().size() - 1;
  for (const std::vector<std::string>& place : places) {
    if (!IsByName(place) || PositionOf(place.at(1)) < last) continue;
    if (PositionOf(place[1]) == last) {
      auto member = Result<Value>::Of([&] { return list.value().back()[place.at(2)]; });
      if (!member.ok() || member.value().is_undefined()) continue;
      if (place[0] == kByNameIfObject) std::erase(plain, std::vector<std::string>{place[1]});
    }
    plain.emplace_back(place.begin() + 1, place.end()).front() = std::to_string(last);
  }
  return plain;
}

Value RedactedAt(const Value& value, const Places& places,
                 const std::function<void(const Value&)>& found, bool unchecked) {
  if (std::ranges::none_of(places, IsByName))
    return Redacted(value, {places.begin(), places.end()}, found, unchecked);
  return RedactedAt(value, PlainPlacesIn(value, places), found, unchecked);
}

bool ContinuesCharacter(char byte) { return (byte & 0xC0) == 0x80; }

}  // namespace

SecretPlaces SecretPlacesOf(const std::string& function, std::span<const std::string> names,
                            std::span<const std::string> marks) {
  SecretPlaces places;
  for (const std::string& mark : marks) {
    std::vector<std::string> steps = StepsOfPath(mark);
    const auto named = std::ranges::find(names, steps[0]);
    const bool of_result = steps[0] == "result";
    const bool known = named != names.end() || names.empty() || of_result || PositionOf(steps[0]);
    if (!known || mark.find_first_of("*[") != std::string::npos || !IsUtf8(mark) ||
        std::ranges::any_of(steps, &std::string::empty)) {
      throw Error(
          code::kInvalidOption,
          "the secret \"" + Excerpt(mark, 100) + "\" of " + function +
              " must be names with dots between them, from one of its parameters or `result`");
    }
    if (of_result) places.result.emplace_back(steps.begin() + 1, steps.end());
    if (named != names.end()) steps[0] = std::to_string(named - names.begin());
    if (!of_result || named != names.end()) places.args.push_back(std::move(steps));
  }
  return places;
}

Value Redact(const Value& value, const Places& places,
             const std::function<void(const Value&)>& found) {
  return RedactedAt(value, places, found, false);
}

Value RedactUnchecked(const Value& args, const Places& places) {
  // The script may have named a parameter in an argument that cannot name any.
  Places all = places;
  for (const std::vector<std::string>& place : places) {
    if (!IsByName(place) || args.kind() != Kind::kArray) continue;
    size_t at = 0;
    args.ForEachElement([&](const Value& argument) {
      auto member = Result<Value>::Of([&] { return argument[place.at(2)]; });
      if (member.ok() && !member.value().is_undefined())
        all.emplace_back(place.begin() + 1, place.end()).front() = std::to_string(at);
      ++at;
    });
  }
  return RedactedAt(args, all, {}, true);
}

Value ShownArguments(std::span<const std::string> names, const SecretPlaces& secrets,
                     const Value& args) {
  return NameArguments(names, Redact(args, secrets.args));
}

void Scrubber::Learn(const Value& value, const Places& places) {
  Redact(value, places, [this](const Value& secret) { LearnAll(secret); });
}

void Scrubber::LearnAll(const Value& secret) {
  try {
    const Kind kind = secret.kind();
    if (kind == Kind::kString) LearnText(secret.As<std::string>());
    if (kind == Kind::kNumber && secret.text()[0] != '{') LearnText(secret.text());
    if (kind == Kind::kBigInt)
      LearnText(Value::Parse(std::string(SplitTag(secret.text()).payload)).As<std::string>());
    if (kind == Kind::kObject)
      secret.ForEachMember([&](std::string_view, const Value& part) { LearnAll(part); });
    if (kind == Kind::kArray || kind == Kind::kSet || kind == Kind::kMap)
      secret.ForEachElement([&](const Value& part) { LearnAll(part); });
  } catch (const ValueMismatch&) {  // NOLINT(bugprone-empty-catch): it has no text to look for.
  }
}

void Scrubber::LearnText(std::string_view text) {
  if (text.size() >= min_bytes_ && text.size() <= kPieceBytes) pieces_.emplace(text);
  // A log escapes these characters inside an object, so each stretch between them is also a piece.
  while (!text.empty()) {
    const std::string_view run = text.substr(0, text.find_first_of("\n\r\t\"'\\"));
    for (size_t at = 0; run.size() >= min_bytes_ && at < run.size(); at += kPieceBytes)
      pieces_.emplace(
          run.substr(std::min(at, run.size() - std::min(run.size(), kPieceBytes)), kPieceBytes));
    text.remove_prefix(std::min(run.size() + 1, text.size()));
  }
}

// A long text may have been cut in the middle of a secret, and then ends in an ellipsis.
size_t Scrubber::CutPieceAt(std::string_view text) const {
  static constexpr size_t kShortestCutPiece = 4;
  const std::string_view rest = text.substr(0, kPieceBytes + 4);
  const size_t ellipsis = rest.find("...");
  if (ellipsis == std::string_view::npos) return 0;
  std::string_view start = rest.substr(0, ellipsis);
  // The console closes a string's quotes before the ellipsis.
  if (start.ends_with('\'') || start.ends_with('"')) start.remove_suffix(1);
  if (start.size() < std::max(kShortestCutPiece, min_bytes_)) return 0;
  const auto piece = pieces_.lower_bound(start);
  return piece != pieces_.end() && piece->starts_with(start) ? start.size() : 0;
}

size_t Scrubber::LongestAt(std::string_view text) const {
  return std::max(CutPieceAt(text), WholePieceAt(text));
}

size_t Scrubber::WholePieceAt(std::string_view text) const {
  for (text = text.substr(0, kPieceBytes); text.size() >= min_bytes_;) {
    auto piece = pieces_.upper_bound(text);
    if (piece == pieces_.begin()) break;
    if (text.starts_with(*--piece)) return piece->size();
    // Any piece that is a prefix of the text is also a prefix of this piece, which sorts between
    // them. So search again with the common prefix.
    text = {text.begin(), std::ranges::mismatch(text, *piece).in1};
  }
  return 0;
}

std::set<std::string_view> Scrubber::PiecesIn(std::string_view text) const {
  std::set<std::string_view> found;
  for (; !pieces_.empty() && !text.empty(); text.remove_prefix(1)) {
    if (const size_t length = LongestAt(text)) found.insert(text.substr(0, length));
  }
  return found;
}

std::string Scrubber::Scrub(std::string text) const {
  if (pieces_.empty()) return text;
  std::string out;
  // The end of the secret that was seen last.
  size_t end = 0;
  for (size_t at = 0; at < text.size(); ++at) {
    if (const size_t length = LongestAt(std::string_view(text).substr(at))) {
      if (at > end || end == 0) {
        // A piece may start or end inside a character.
        if (ContinuesCharacter(text[at])) {
          while (ContinuesCharacter(out.back())) out.pop_back();
          out.pop_back();
        }
        out += kRedacted;
      }
      end = std::max(end, at + length);
      while (end < text.size() && ContinuesCharacter(text[end])) ++end;
    }
    if (at >= end) out += text[at];
  }
  return out;
}

Value Scrubber::ScrubStrings(const Value& value) const try {
  if (pieces_.empty()) return value;
  const std::string text(value.text());
  if (Scrub(text) == text) return value;
  const Kind kind = value.kind();
  if (kind == Kind::kString) return Scrub(value.As<std::string>());
  const auto scrub = [this](auto /*step*/, const Value& part) { return ScrubStrings(part); };
  if (kind == Kind::kArray) return MapElements(value, scrub);
  if (kind != Kind::kObject) return kRedacted;
  bool has_secret_key = false;
  value.ForEachMember(
      [&](std::string_view key, const Value&) { has_secret_key |= !PiecesIn(key).empty(); });
  return has_secret_key ? kRedacted : MapMembers(value, scrub);
} catch (const ValueMismatch&) {
  return kRedacted;
}

}  // namespace runsdk::internal
