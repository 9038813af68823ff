#include "server/http.h"

#include "server/log.h"

namespace runsdk::server {
namespace {

int StatusOfCode(const std::string& given) {
  static const std::map<std::string_view, int> kStatuses{
      {code::kUnknownRun, 404},        {code::kUnknownRequest, 404},
      {code::kUnknownGrant, 404},      {code::kUnknownRevocation, 404},
      {code::kNotFound, 404},          {code::kNotAnApprover, 403},
      {code::kStaleDecision, 409},     {code::kRunBusy, 409},
      {code::kSizeLimit, 413},         {code::kStoreFailed, 503},
      {code::kRuntimeClosed, 503},     {code::kOverloaded, 503},
      {code::kInvalidStore, 500},      {code::kUnknownKey, 500},
      {code::kUnsupportedFormat, 500}, {code::kUnknownSession, 404},
      {code::kSessionLost, 409}};
  const auto found = kStatuses.find(given);
  return found == kStatuses.end() ? 400 : found->second;
}

Reply ProblemReply(int status, const std::string& code, std::string_view message) {
  Reply reply = JsonReply(
      Value::Object(
          {{"error", Value::Object({{"code", code}, {"message", VisibleText(message)}})}}),
      status);
  if (status == 401) reply.headers["www-authenticate"] = "Bearer";
  if (status == 429 || status == 503) reply.headers["retry-after"] = "1";
  return reply;
}

}  // namespace

Reply JsonReply(const Value& value, int status) {
  return {.status = status,
          .headers = {{"content-type", "application/json"}},
          .body = std::string(value.text()) + "\n"};
}

Reply ErrorReply(const std::exception_ptr& exception) {
  try {
    std::rethrow_exception(exception);
  } catch (const HttpError& error) {
    return ProblemReply(error.status(), error.code(), error.what());
  } catch (const Error& error) {
    // Its message would tell of the other scope.
    if (error.code() == code::kWrongScope)
      return ProblemReply(404, code::kNotFound, "there is no such thing in your scope");
    const int status = StatusOfCode(error.code());
    if (status < 500) return ProblemReply(status, error.code(), error.what());
    Log(error.what());
    return ProblemReply(status, error.code(), "the server cannot do that now; its log says why");
  } catch (const std::exception& error) {
    Log(error.what());
    return ProblemReply(500, "SERVER_ERROR", "the server has failed; its log says why");
  }
}

std::string EventText(std::string_view name, const Value& data, const std::string& id) {
  std::string text(data.text());
  // In JSON a line break can only be white space.
  std::erase_if(text, [](char c) { return c == '\n' || c == '\r'; });
  return "event: " + std::string(name) + (id.empty() ? "" : "\nid: " + id) + "\ndata: " + text +
         "\n\n";
}

std::string Quoted(std::string_view text) {
  return std::string(Value(VisibleText(text.substr(0, 100))).text());
}

}  // namespace runsdk::server
