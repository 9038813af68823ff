#include "base/value/check.h"

#include <algorithm>
#include <charconv>
#include <forward_list>
#include <string>
#include <vector>

#include "base/text/encoding.h"
#include "base/text/utf8.h"
#include "base/value/graph.h"
#include "base/value/json_lexer.h"
#include "base/value/json_text.h"
#include "runsdk/errors.h"

namespace runsdk::internal {
namespace {

// A recursive-descent validator. Each method takes `depth`, the number of containers around the
// value that it reads.
class Checker {
 public:
  Checker(std::string_view text, int64_t max_depth, int64_t max_bytes, Cycles cycles)
      : in_(text), max_depth_(max_depth), max_bytes_(max_bytes), cycles_(cycles) {
    Grow(static_cast<int64_t>(text.size()));
  }

  CheckedText CheckAll() {
    Any(0);
    in_.ExpectEnd();
    return {.expanded_bytes = bytes_, .has_white_space = in_.saw_white_space()};
  }

 private:
  void Any(int64_t depth) {
    const char first = in_.Peek();
    if (first == '"') {
      in_.String();
    } else if (first == '{') {
      Object(depth);
    } else if (first == '[') {
      Enter(depth);
      List([&] { Any(depth + 1); });
    } else if (first == '-' || (first >= '0' && first <= '9')) {
      in_.Number();
    } else {
      in_.Literal();
    }
  }

  template <class Element>
  void List(const Element& element) {
    in_.Expect('[');
    if (in_.Take(']')) return;
    element();
    while (in_.Take(',')) element();
    in_.Expect(']');
  }

  template <class Key>
  void Pairs(int64_t depth, const Key& key) {
    Enter(depth);
    List([&] {
      in_.Expect('[');
      key();
      in_.Expect(',');
      Any(depth + 1);
      in_.Expect(']');
    });
  }

  void Object(int64_t depth, bool may_be_tagged = true) {
    in_.Expect('{');
    if (in_.Take('}')) return Enter(depth);
    std::string_view key = in_.String();
    if (may_be_tagged && Inside(key) == kTagKey) return Tag(depth);
    Enter(depth);
    const size_t first = keys_.size();
    for (;; key = in_.String()) {
      keys_.push_back(Decode(key));
      if (keys_.back() == kTagKey) in_.Fail("\"$runsdk\" is reserved as the first key of a tag");
      in_.Expect(':');
      Any(depth + 1);
      if (!in_.Take(',')) break;
    }
    in_.Expect('}');
    PopDistinctKeys(first);
  }

  void Tag(int64_t depth) {
    in_.Expect(':');
    const std::string_view tag = Inside(in_.String());
    if (tag != "undefined") {
      in_.Expect(',');
      if (Inside(in_.String()) != "value") in_.Fail("a tag needs the key \"value\"");
      in_.Expect(':');
      Payload(tag, depth);
    }
    in_.Expect('}');
  }

  void Payload(std::string_view tag, int64_t depth) {
    if (tag == "number") return SpecialNumber();
    if (tag == "bigint") return BigInt();
    if (tag == "date") return Date();
    if (tag == "regexp") return RegExp();
    if (tag == "string") return static_cast<void>(BrokenString());
    if (tag == "map") return Pairs(depth, [&] { Any(depth + 1); });
    if (tag == "object") return OddObject(depth);
    if (tag == "error") return Object(depth, false);
    if (tag == "blob") return Blob();
    if (tag == "sparse") return Sparse(depth);
    if (tag == "graph") return Graph(depth);
    if (tag == "ref") return Reference(depth);
    if (tag == "set") {
      Enter(depth);
      return List([&] { Any(depth + 1); });
    }
    const size_t element_size = BytesPerElement(tag);
    if (element_size == 0) in_.Fail("an unknown tag");
    const auto bytes = FromBase64(Inside(in_.String()), Base64::kPadded);
    if (!bytes || bytes->size() % element_size != 0) in_.Fail("bad base64");
  }

  void SpecialNumber() {
    const std::string_view name = Inside(in_.String());
    if (name != "NaN" && name != "Infinity" && name != "-Infinity" && name != "-0") {
      in_.Fail("a bad number tag");
    }
  }

  void BigInt() {
    // Reading decimal digits takes more than linear time in every engine.
    static constexpr size_t kMaxDigits = 4300;
    const std::string_view text = Inside(in_.String());
    const std::string_view digits = text.substr(text.starts_with('-') ? 1 : 0);
    if (digits.empty() || digits.find_first_not_of("0123456789") != std::string_view::npos ||
        (digits[0] == '0' && text != "0")) {
      in_.Fail("a bad BigInt");
    }
    if (digits.size() > kMaxDigits) {
      throw Error(code::kSizeLimit, "a BigInt has more than 4300 digits");
    }
  }

  void Date() {
    if (in_.Peek() == 'n') return in_.Literal();
    Integer(-kLatestTime, kLatestTime);
  }

  void RegExp() {
    in_.Expect('[');
    AnyString();
    in_.Expect(',');
    if (Inside(in_.String()).find_first_not_of("dgimsuvy") != std::string_view::npos) {
      in_.Fail("bad flags");
    }
    in_.Expect(']');
  }

  void Word(char before, std::string_view word) {
    in_.Expect(before);
    if (Inside(in_.String()) != word) in_.Fail("expected \"" + std::string(word) + '"');
  }

  void Blob() {
    Word('{', "type");
    in_.Expect(':');
    in_.String();
    in_.Expect(',');
    std::string_view key = Inside(in_.String());
    if (key == "name") {
      in_.Expect(':');
      in_.String();
      in_.Expect(',');
      key = Inside(in_.String());
    }
    if (key != "bytes") in_.Fail("a bad Blob");
    in_.Expect(':');
    Word('{', kTagKey);
    Word(':', "Uint8Array");
    Word(',', "value");
    in_.Expect(':');
    Payload("Uint8Array", 0);
    in_.Expect('}');
    in_.Expect('}');
  }

  // Reads a string that has lone surrogates. Each is encoded in three bytes, so that equal strings
  // compare equal.
  std::string BrokenString() {
    std::string text;
    char32_t previous = 0;
    bool broken = false;
    List([&] {
      if (in_.Peek() == '"') {
        const std::string part = Unquote(in_.String());
        if (part.empty()) in_.Fail("an empty part of a string");
        text += part;
        previous = 0;
        return;
      }
      const auto unit = static_cast<char32_t>(Integer(0xD800, 0xDFFF));
      if (IsHighSurrogate(previous) && IsLowSurrogate(unit)) in_.Fail("surrogates that pair up");
      AppendUtf8(text, previous = unit);
      broken = true;
    });
    if (!broken) in_.Fail("a tagged string with no lone surrogate");
    return text;
  }

  std::string_view AnyString() {
    if (in_.Peek() == '"') return Decode(in_.String());
    Word('{', kTagKey);
    Word(':', "string");
    Word(',', "value");
    in_.Expect(':');
    const std::string& text = decoded_.emplace_front(BrokenString());
    in_.Expect('}');
    return text;
  }

  void OddObject(int64_t depth) {
    const size_t first = keys_.size();
    Pairs(depth, [&] { keys_.push_back(AnyString()); });
    PopDistinctKeys(first);
  }

  void Sparse(int64_t depth) {
    Enter(depth);
    in_.Expect('[');
    const int64_t length = Integer(0, 0xFFFFFFFF);
    // A reader may fill the holes, so each counts as "null,".
    Grow(length * 5);
    for (int64_t next = 0; in_.Take(',');) {
      next = Integer(next, length - 1) + 1;
      in_.Expect(',');
      Any(depth + 1);
    }
    in_.Expect(']');
  }

  void Graph(int64_t depth) {
    if (!graph_.empty()) in_.Fail("a graph inside a graph");
    graph_depth_ = depth;
    int64_t own_bytes = 0;
    List([&] {
      graph_.emplace_back();
      const int64_t before = static_cast<int64_t>(in_.position()) + bytes_;
      Any(depth);
      graph_.back().own.bytes = static_cast<int64_t>(in_.position()) + bytes_ - before;
      own_bytes += graph_.back().own.bytes;
    });
    if (graph_.empty()) in_.Fail("an empty graph");
    for (const GraphEntry& entry : graph_) {
      for (const auto& reference : entry.references) {
        if (reference.target >= graph_.size()) in_.Fail("a reference to nothing");
      }
    }
    auto expanded = MeasureExpanded(graph_);
    if (!expanded && cycles_ == Cycles::kUnfolded) {
      expanded = MeasureUnfolded(
          graph_, {.bytes = max_bytes_ - bytes_ + own_bytes, .depth = max_depth_ - depth});
    }
    graph_.clear();
    if (!expanded) return;
    Enter(depth + expanded->depth - 1);
    Grow(std::max<int64_t>(expanded->bytes - own_bytes, 0));
  }

  void Reference(int64_t depth) {
    if (graph_.empty() || depth == graph_depth_) in_.Fail("a reference out of place");
    graph_.back().references.push_back(
        {.target = static_cast<size_t>(Integer(0, 0xFFFFFFFF)), .depth = depth - graph_depth_});
  }

  int64_t Integer(int64_t min, int64_t max) {
    const std::string_view text = in_.Number();
    int64_t number = 0;
    const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
    if (error != std::errc() || end != text.end() || text == "-0" || number < min || number > max) {
      in_.Fail("an integer out of range");
    }
    return number;
  }

  static std::string_view Inside(std::string_view quoted) {
    return quoted.substr(1, quoted.size() - 2);
  }

  std::string_view Decode(std::string_view quoted) {
    if (quoted.find('\\') == std::string_view::npos) return Inside(quoted);
    return decoded_.emplace_front(Unquote(quoted));
  }

  void PopDistinctKeys(size_t first) {
    const auto begin = keys_.begin() + static_cast<ptrdiff_t>(first);
    // By length first, which settles most comparisons without reading the keys.
    std::sort(begin, keys_.end(), [](std::string_view a, std::string_view b) {
      return a.size() != b.size() ? a.size() < b.size() : a < b;
    });
    if (const auto twice = std::adjacent_find(begin, keys_.end()); twice != keys_.end()) {
      in_.Fail("the key \"" + Excerpt(*twice, 60) + "\" appears twice");
    }
    keys_.resize(first);
  }

  void Enter(int64_t depth) {
    if (depth >= max_depth_) {
      throw Error(code::kSizeLimit,
                  "it is nested more than " + std::to_string(max_depth_) + " levels deep");
    }
    if (!graph_.empty()) {
      graph_.back().own.depth = std::max(graph_.back().own.depth, depth - graph_depth_ + 1);
    }
  }

  void Grow(int64_t bytes) {
    bytes_ += bytes;
    if (bytes_ > max_bytes_) {
      throw Error(code::kSizeLimit, "it is larger than " + std::to_string(max_bytes_) + " bytes");
    }
  }

  JsonLexer in_;
  int64_t max_depth_;
  int64_t max_bytes_;
  Cycles cycles_;
  int64_t bytes_ = 0;
  // The keys of the objects that are open, outermost first.
  std::vector<std::string_view> keys_;
  std::forward_list<std::string> decoded_;
  // The entries so far of the graph that is open, if any.
  std::vector<GraphEntry> graph_;
  int64_t graph_depth_ = 0;
};

}  // namespace

CheckedText CheckValueText(std::string_view text, int64_t max_depth, int64_t max_bytes,
                           Cycles cycles) {
  return Checker(text, max_depth, max_bytes, cycles).CheckAll();
}

}  // namespace runsdk::internal
