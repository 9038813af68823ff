#include "runsdk/plain_json.h"

#include <charconv>
#include <cmath>
#include <set>

#include "base/text/encoding.h"
#include "base/text/utf8.h"
#include "base/value/json_lexer.h"
#include "base/value/json_text.h"
#include "base/value/parts.h"
#include "runsdk/convert.h"
#include "runsdk/text.h"

namespace runsdk {
namespace internal {
namespace {

// An object with the key "$runsdk" takes three levels as a Value, which has its own depth limit.
constexpr int kMaxPlainDepth = 300;

// A large integer becomes a BigInt, since an id that lost its last digits would be the wrong id.
Value NumberOf(const std::string& token) {
  const bool is_large = token.size() > 15 && token.find_first_of(".eE") == std::string::npos &&
                        std::abs(ParseNumber(token).value_or(0)) >= 0x1p53;
  return Value::Parse(is_large ? std::string(kTagOpening) + "bigint" + std::string(kTagMiddle) +
                                     '"' + token + "\"}"
                               : token);
}

void CopyJson(JsonLexer& lexer, bool strict, int depth, ValueWriter& out) {
  if (depth > kMaxPlainDepth) lexer.Fail("it is nested too deeply");
  const char first = lexer.Peek();
  if (lexer.Take('[')) {
    out.BeginArray();
    for (bool more = lexer.Peek() != ']'; more; more = lexer.Take(','))
      CopyJson(lexer, strict, depth + 1, out);
    lexer.Expect(']');
    out.EndArray();
  } else if (lexer.Take('{')) {
    out.BeginObject();
    std::set<std::string> keys;
    for (bool more = lexer.Peek() != '}'; more; more = lexer.Take(',')) {
      const auto [key, is_new] = keys.insert(Unquote(lexer.String()));
      if (strict && !is_new) lexer.Fail("the key \"" + Excerpt(*key, 100) + "\" is given twice");
      lexer.Expect(':');
      ValueWriter unused;
      CopyJson(lexer, strict, depth + 1, is_new ? out.Key(*key) : unused);
    }
    lexer.Expect('}');
    out.EndObject();
  } else if (first == '"') {
    out.String(Unquote(lexer.String()));
  } else if (first == '-' || (first >= '0' && first <= '9')) {
    out.Append(NumberOf(std::string(lexer.Number())));
  } else {
    lexer.Literal();
    first == 'n' ? out.Null() : out.Boolean(first == 't');
  }
}

Value ReadWhole(JsonLexer& lexer, bool strict) {
  ValueWriter out;
  CopyJson(lexer, strict, 0, out);
  lexer.ExpectEnd();
  return out.Finish();
}

// Returns the code unit of a leading \uXXXX, or 0 if `text` does not start with one.
char32_t EscapedUnit(std::string_view text) {
  uint32_t unit = 0;
  if (text.size() >= 6 && text.starts_with("\\u"))
    std::from_chars(&text[2], &text[5] + 1, unit, 16);
  return unit;
}

// Lone surrogates come from programs that cut strings at a UTF-16 length.
std::string WithoutLoneSurrogates(std::string text) {
  for (size_t at = 0; (at = text.find('\\', at)) != std::string::npos; at += 2) {
    const std::string_view rest = std::string_view(text).substr(at);
    const char32_t unit = EscapedUnit(rest);
    if (!IsSurrogate(unit)) continue;
    if (IsHighSurrogate(unit) && IsLowSurrogate(EscapedUnit(rest.substr(6)))) {
      at += 6;
    } else {
      text.replace(at, 6, "\\ufffd");
    }
  }
  return text;
}

void AppendPlain(std::string& out, const Value& value) {
  using Kind = Value::Kind;
  const Kind kind = value.kind();
  if (value.text().find(kTagOpening) == std::string_view::npos) {
    out += value.text();
  } else if (kind == Kind::kArray) {
    size_t index = 0;
    out += '[';
    value.ForEachElement([&](const Value& element) {
      if (index > 0) out += ',';
      AtStep(index++, [&] { AppendPlain(out, element); });
    });
    out += ']';
  } else if (kind == Kind::kObject) {
    out += '{';
    value.ForEachMember([&](std::string_view key, const Value& member) {
      if (member.is_undefined()) return;
      if (out.back() != '{') out += ',';
      AppendQuoted(out, key);
      AtStep(key, [&] { AppendPlain(out += ':', member); });
    });
    out += '}';
  } else if (kind == Kind::kUndefined) {
    out += "null";
  } else if (kind == Kind::kBigInt) {
    out += Unquote(SplitTag(value.text()).payload);
  } else if (kind == Kind::kDate) {
    AppendQuoted(out, FormatTime(value.As<Time>()));
  } else if (kind == Kind::kBytes || kind == Kind::kBlob) {
    AppendBase64(out += '"', AsChars(value.As<Bytes>()), Base64::kPadded);
    out += '"';
  } else if (SplitTag(value.text()).payload == R"("-0")" && kind == Kind::kNumber) {
    out += '0';
  } else if (kind == Kind::kNumber || kind == Kind::kString) {
    throw ValueMismatch(kind == Kind::kNumber ? "it is not a finite number" : "it is not Unicode");
  } else {
    throw ValueMismatch::Expected("JSON data", value);
  }
}

}  // namespace

Value ReadStrictJson(JsonLexer& lexer) { return ReadWhole(lexer, true); }

}  // namespace internal

Value ParsePlainJson(std::string_view text) {
  const std::string mended = internal::WithoutLoneSurrogates(
      internal::IsUtf8(text) ? std::string(text) : internal::Excerpt(text, text.size() * 3));
  internal::JsonLexer lexer(mended);
  return internal::ReadWhole(lexer, false);
}

std::string PlainJson(const Value& value) {
  std::string out;
  internal::AppendPlain(out, value);
  return out;
}

Value MemberOf(const Value& object, std::string_view key) {
  return object.kind() == Value::Kind::kObject ? object[key] : Value();
}

std::string TextIn(const Value& object, std::string_view key) {
  const Value member = MemberOf(object, key);
  return member.kind() == Value::Kind::kString ? member.As<std::string>() : "";
}

std::vector<Value> ListIn(const Value& object, std::string_view key) {
  const Value member = MemberOf(object, key);
  return member.kind() == Value::Kind::kArray ? member.As<std::vector<Value>>()
                                              : std::vector<Value>();
}

std::optional<double> NumberIn(const Value& object, std::string_view key) {
  const Value member = MemberOf(object, key);
  return member.kind() == Value::Kind::kNumber ? internal::ParseNumber(member.text())
                                               : std::nullopt;
}

}  // namespace runsdk
