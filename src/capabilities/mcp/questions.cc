#include "capabilities/mcp/questions.h"

#include "base/net/url.h"
#include "base/text/utf8.h"
#include "base/value/parts.h"
#include "capabilities/mcp/tool.h"
#include "runsdk/plain_json.h"

namespace runsdk::internal::mcp {
namespace {

// A form of one field also takes its bare value. Fields that are left out get their defaults.
Value FormOf(const Value& answer, const Value& schema) {
  using Fields = std::map<std::string, Value>;
  const auto declared = MembersByKey(MemberOf(schema, "properties"));
  const Value plain = ParsePlainJson(PlainJson(answer));
  Fields form;
  if (plain.kind() == Value::Kind::kObject) {
    form = plain.As<Fields>();
  } else if (declared.size() == 1) {
    form[declared.begin()->first] = plain;
  } else if (plain.kind() != Value::Kind::kNull && plain != true) {
    throw ValueMismatch::Expected("an object", plain);
  }
  std::erase_if(form, [](const auto& field) { return field.second.kind() == Value::Kind::kNull; });
  for (const auto& [name, field] : declared) {
    if (const Value usual = MemberOf(field, "default"); usual.kind() > Value::Kind::kNull)
      form.emplace(name, usual);
  }
  CheckOutline(form, schema);
  return form;
}

}  // namespace

Value Questions::Answer(const Value& params, const Value& place) {
  const std::string question = server_ + " asks: " + Excerpt(TextIn(params, "message"), 4096);
  const std::string url = TextIn(params, "url");
  const bool is_visit = TextIn(params, "mode") == "url";
  if (is_visit && !Url::Parse(url))
    throw ScriptError(code::kMcpError, server_ + " asks to open an address that is not of the web");
  const Value details = Value::Object(
      {{"server", server_},
       {is_visit ? "url" : "schema", is_visit ? Value(url) : MemberOf(params, "requestedSchema")},
       {"step", place}});
  const std::string key(Value::Array({question, details}).text());
  if (!answers_.contains(key)) {
    const Value answer = is_visit ? call_.Ask(question, details) : Fill(question, details);
    const bool declines = answer == false;
    answers_[key] = Value::Object({{"action", declines ? "decline" : "accept"},
                                   {"content", is_visit || declines ? Value() : answer}});
  }
  return answers_[key];
}

// A slip of the person's must not fail the call.
Value Questions::Fill(const std::string& question, const Value& details) {
  for (std::string problem;;) {
    Value answer = call_.Ask(problem + question, details);
    try {
      return FormOf(answer, details["schema"]);
    } catch (const Error& error) {
      if (answer == false) return answer;
      problem = std::string("The answer does not fit (") + error.what() + "). ";
    }
  }
}

}  // namespace runsdk::internal::mcp
