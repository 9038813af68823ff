#include "capabilities/openapi/bodies.h"

#include <algorithm>
#include <set>

#include "base/net/headers.h"
#include "base/net/url.h"
#include "base/os/crypto.h"
#include "base/text/encoding.h"
#include "base/text/name_pattern.h"
#include "base/value/parts.h"
#include "capabilities/openapi/styles.h"
#include "runsdk/convert.h"
#include "runsdk/plain_json.h"

namespace runsdk::internal::openapi {
namespace {

constexpr char kBytesType[] = "application/octet-stream";

bool IsUpload(const Value& value) {
  return value.kind() == Value::Kind::kBytes || value.kind() == Value::Kind::kBlob;
}

Blob UploadOf(const Value& value) {
  if (!IsUpload(value)) {
    const std::string text = TextOfValue(value);
    const auto bytes = std::as_bytes(std::span(text));
    return {.bytes = {bytes.begin(), bytes.end()}};
  }
  Blob blob = value.As<Blob>();
  if (!IsHeaderValue(blob.type)) throw ValueMismatch("its type is not printable ASCII");
  return blob;
}

// Calls `visit` with each field of a form that is not null.
void ForEachField(const Body& body, const Value& form,
                  const std::function<void(const std::string&, const Value&, const Field&,
                                           const IsTaken&)>& visit) {
  if (form.kind() != Value::Kind::kObject) throw ValueMismatch::Expected("an object", form);
  std::set<std::string> names;
  for (const auto& [name, field] : body.fields) names.insert(LowerCase(name));
  form.ForEachMember([&](std::string_view key, const Value&) { names.insert(LowerCase(key)); });
  const IsTaken is_taken = [&](const std::string& name) { return names.contains(name); };
  form.ForEachMember([&](std::string_view key, const Value& value) {
    const std::string name(key);
    const auto listed = body.fields.find(name);
    AtStep(key, [&] {
      if (LowerCase(name) == "_method") throw ValueMismatch("it would override the method");
      // A server reads amount[] and a[b] as the fields `amount` and `a`.
      const size_t bracket = name.find('[');
      if (listed == body.fields.end() && bracket != std::string::npos &&
          is_taken(LowerCase(name.substr(0, bracket))))
        throw ValueMismatch("this name belongs to another field");
      if (value.kind() != Value::Kind::kNull)
        visit(name, value, listed == body.fields.end() ? Field() : listed->second, is_taken);
    });
  });
}

std::string UrlEncodedForm(const Body& body, const Value& form) {
  Pairs all;
  ForEachField(body, form,
               [&](const auto& name, const Value& value, const Field& field, const auto& is_taken) {
                 // Without a style, OpenAPI sends an object as JSON.
                 const bool is_json =
                     value.kind() == Value::Kind::kObject || IsJsonMediaType(field.media_type);
                 const Style style = field.style.value_or(
                     Style{.kind = is_json ? Style::Kind::kJson : Style::Kind::kPlain});
                 std::ranges::move(FormPairs(name, value, style, PercentEncoded, is_taken),
                                   std::back_inserter(all));
               });
  return JoinPairs(all, "&");
}

// As browsers do, but also for the backslash, with which some servers let a quote be escaped.
std::string QuotedInPart(std::string_view text) {
  std::string quoted = "\"";
  for (const char c : text) {
    const bool is_special = c == '"' || c == '\\' || static_cast<unsigned char>(c) < ' ';
    quoted += is_special ? PercentEncoded({&c, 1}) : std::string(1, c);
  }
  return quoted + '"';
}

std::string PartOfForm(const std::string& name, const Value& value, const Field& field) {
  const Blob content = UploadOf(value);
  std::string part = "Content-Disposition: form-data; name=" + QuotedInPart(name);
  std::string type = content.type.empty() ? field.media_type : content.type;
  if (IsUpload(value) || field.is_file) {
    part += "; filename=" + QuotedInPart(content.name.value_or("").empty() ? name : *content.name);
    if (type.empty()) type = kBytesType;
  }
  const bool is_json = value.kind() == Value::Kind::kObject || value.kind() == Value::Kind::kArray;
  if (type.empty() && is_json) type = "application/json";
  if (!type.empty()) part += "\r\nContent-Type: " + type;
  return part.append("\r\n\r\n").append(AsChars(content.bytes));
}

WrittenBody MultipartForm(const Body& body, const Value& form) {
  std::vector<std::string> parts;
  ForEachField(
      body, form,
      [&](const auto& name, const Value& value, const Field& field, const auto& is_taken) {
        const bool is_list = value.kind() == Value::Kind::kArray;
        const auto elements = is_list ? value.As<std::vector<Value>>() : std::vector{value};
        if (field.style && !field.is_file && std::ranges::none_of(elements, IsUpload)) {
          for (const auto& [key, text] : FormPairs(name, value, *field.style, Unescaped, is_taken))
            parts.push_back(PartOfForm(key, text, field));
        } else if (IsJsonMediaType(field.media_type) && !field.is_file) {
          parts.push_back(PartOfForm(name, value, field));
        } else {
          for (const Value& element : elements) parts.push_back(PartOfForm(name, element, field));
        }
      });
  // No content can contain its own hash.
  const std::string boundary = "runsdk" + ToHex(Sha256(form.text()).substr(0, 20));
  WrittenBody written{.media_type = body.media_types[0] + "; boundary=" + boundary};
  for (const std::string& part : parts)
    written.bytes.append("--" + boundary + "\r\n").append(part).append("\r\n");
  written.bytes += "--" + boundary + "--\r\n";
  return written;
}

// A Blob's own type is used only if the operation takes it.
WrittenBody RawBody(const Body& body, const Value& value) {
  const Blob content = UploadOf(value);
  const bool is_taken =
      !content.type.empty() && std::ranges::any_of(body.media_types, [&](const auto& one) {
        return MatchesPattern(BareMediaType(one), BareMediaType(content.type));
      });
  std::string type = is_taken ? content.type : body.media_types[0];
  if (type.find('*') != std::string::npos) type = IsUpload(value) ? kBytesType : "text/plain";
  if (!IsUpload(value) && type.starts_with("text/") && type.find(';') == std::string::npos)
    type += "; charset=utf-8";
  return {.media_type = type, .bytes = std::string(AsChars(content.bytes))};
}

}  // namespace

WrittenBody WriteBody(const Body& body, const Value& value) {
  if (body.kind == Body::Kind::kMultipart) return MultipartForm(body, value);
  if (body.kind == Body::Kind::kRaw) return RawBody(body, value);
  return {.media_type = body.media_types[0],
          .bytes = body.kind == Body::Kind::kJson ? PlainJson(value) : UrlEncodedForm(body, value)};
}

}  // namespace runsdk::internal::openapi
