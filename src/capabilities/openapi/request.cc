#include "capabilities/openapi/request.h"

#include <algorithm>

#include "base/text/encoding.h"
#include "base/text/strings.h"
#include "base/text/utf8.h"
#include "base/value/parts.h"
#include "base/value/sketch.h"
#include "capabilities/fetch/egress.h"
#include "capabilities/openapi/bodies.h"
#include "capabilities/openapi/styles.h"
#include "runsdk/convert.h"

namespace runsdk::internal::openapi {
namespace {

std::string TextInPath(const Parameter& parameter, const Value& value) {
  // The style's own punctuation does not make up for an empty value.
  const std::string bare = SimpleText(parameter.name, value, Style(), PercentEncoded);
  std::string text = SimpleText(parameter.name, value, parameter.style, PercentEncoded);
  const std::string loose = LoosePath(bare).value_or("");
  if (loose.find_first_not_of("/. \t\r\n") == std::string::npos || !LoosePath(text))
    throw ValueMismatch(Sketch(value, 60) + " cannot be a segment of a path");
  return text;
}

void AddToHeaders(const Parameter& parameter, const Value& value, Headers& headers) {
  const std::string text = SimpleText(parameter.name, value, parameter.style, Unescaped);
  // A server drops the spaces, and would so get another value than the policy saw.
  if (!IsHeaderValue(text) || Trim(text) != text)
    throw ValueMismatch("a header must be printable ASCII, with no space at its ends");
  headers[LowerCase(parameter.name)] = text;
}

Pairs PairsOfParameter(const Operation& operation, const Parameter& parameter, const Value& value) {
  const auto is_taken = [&](const std::string& name) {
    return operation.reserved.contains(name) ||
           std::ranges::any_of(operation.parameters, [&](const Parameter& other) {
             return &other != &parameter && LowerCase(other.name) == name;
           });
  };
  return FormPairs(parameter.name, value, parameter.style, PercentEncoded, is_taken);
}

}  // namespace

std::string PathFor(const Operation& operation, const Value& input) {
  std::map<std::string, std::string> texts;
  for (const Parameter& parameter : operation.parameters) {
    if (parameter.place != Parameter::Place::kPath) continue;
    AtStep(parameter.key,
           [&] { texts[parameter.name] = TextInPath(parameter, input[parameter.key]); });
  }
  std::string path;
  std::string_view rest = operation.path;
  for (size_t open = 0; (open = rest.find('{')) != std::string_view::npos;) {
    const size_t close = rest.find('}', open);
    path.append(rest.substr(0, open)) +=
        texts[std::string(rest.substr(open + 1, close - open - 1))];
    rest.remove_prefix(close + 1);
  }
  path += rest;
  if (!LoosePath(path)) throw ValueMismatch("its parameters put a step up into the path");
  return path;
}

FetchRequest RequestFor(const Operation& operation, const Value& input) {
  FetchRequest request{.method = operation.method, .headers = operation.headers};
  auto members = MembersByKey(input);
  Pairs query;
  Pairs cookies;
  for (const Parameter& parameter : operation.parameters) {
    const Value& value = members[parameter.key];
    if (value.is_undefined() || parameter.place == Parameter::Place::kPath) continue;
    AtStep(parameter.key, [&] {
      if (parameter.place == Parameter::Place::kHeader)
        return AddToHeaders(parameter, value, request.headers);
      Pairs& pairs = parameter.place == Parameter::Place::kQuery ? query : cookies;
      std::ranges::move(PairsOfParameter(operation, parameter, value), std::back_inserter(pairs));
    });
  }
  if (!cookies.empty()) request.headers["cookie"] = JoinPairs(cookies, "; ");
  std::string text = operation.query;
  if (!query.empty()) text += (text.empty() ? "" : "&") + JoinPairs(query, "&");
  request.url = Url::Normalize(operation.server + PathFor(operation, input) +
                               (text.empty() ? "" : "?" + text));
  if (operation.body.kind != Body::Kind::kNone && !members["body"].is_undefined()) {
    AtStep(std::string_view("body"), [&] {
      const auto [type, bytes] = WriteBody(operation.body, members["body"]);
      request.headers["content-type"] = type;
      request.body =
          IsUtf8(bytes) ? bytes : ValueWriter().Binary(std::as_bytes(std::span(bytes))).Finish();
    });
  }
  return request;
}

}  // namespace runsdk::internal::openapi
