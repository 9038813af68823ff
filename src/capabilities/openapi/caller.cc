#include "capabilities/openapi/caller.h"

#include <utility>

#include "capabilities/openapi/arguments.h"
#include "capabilities/openapi/request.h"

namespace runsdk::internal::openapi {

OperationCaller::OperationCaller(std::shared_ptr<Api> api, size_t place, Operation operation,
                                 Value schema)
    : api_(std::move(api)),
      place_(place),
      operation_(std::make_shared<const Operation>(std::move(operation))),
      schema_(std::move(schema)) {}

Value OperationCaller::Check(const Value& args) const {
  const Value input = CheckedInput(*operation_, schema_, args);
  RequestFor(*operation_, input);
  const std::string path = PathFor(*operation_, input);
  if (const auto rival =
          path == operation_->path ? std::nullopt : api_->paths.RivalOf(place_, path))
    throw ValueMismatch("with these values, the server could take the request for " + *rival);
  return Value::Array({input});
}

// The policy has judged one call, so a redirect may not lead to another, even of the same
// operation. A write is sent again only if the server says that nothing has happened yet, and wants
// a slash.
bool OperationCaller::MayFollow(const FetchRequest& request, const Answer& answer,
                                std::string& why_not) const {
  const int status = answer.status;
  if (answer.location.empty() || status == 300 || status == 304) return false;
  auto next = Result<Url>::Of([&] { return Url::Normalize(answer.location); });
  FetchRequest moved = request;
  if (next.ok()) moved.url = next.value();
  const Route* route = api_->fetcher.egress().Judge(moved).route;
  if (!next.ok() || route == nullptr) {
    why_not = "it leads outside the API";
    return false;
  }
  const Url& from = request.url;
  const Url& to = moved.url;
  const bool is_same_call =
      from.origin == to.origin && from.query == to.query &&
      (to.path == from.path || to.path == from.path + "/" || to.path + "/" == from.path);
  if (!IsReadingMethod(request.method)) {
    why_not = "it redirects a write";
    return is_same_call && (status == 307 || status == 308);
  }
  if (is_same_call) return true;
  const std::string& base = route->prefix.path;
  const auto other = api_->paths.ReadAt(to.path.substr(base == "/" ? 0 : base.size()));
  if (other) why_not = "it leads to another call, of " + *other;
  return !other;
}

Value OperationCaller::Run(Call& call, const Value& args) const {
  static constexpr int kMaxRedirects = 5;
  const auto read = [operation = operation_](const HttpResponse& response, const std::string& url) {
    return Value(ReadAnswer(*operation, response, url));
  };
  Fetcher& fetcher = api_->fetcher;
  FetchRequest request = RequestFor(*operation_, args[0]);
  for (int redirects = 0;; ++redirects) {
    const auto answer =
        fetcher.Fetch(call, request, fetcher.egress().Judge(request), read).As<Answer>();
    std::string why_not = "there are too many redirects";
    if (redirects == kMaxRedirects || operation_->redirects.contains(answer.status) ||
        !MayFollow(request, answer, why_not))
      return ResultOf(call, request, answer, why_not);
    request.url = Url::Normalize(answer.location);
  }
}

Value OperationCaller::ResultOf(const Call& call, const FetchRequest& request, const Answer& answer,
                                const std::string& why_not_followed) const {
  const std::string start = call.function() + ": " + request.Brief();
  const bool writes = call.effect() != Effect::kRead;
  const int status = answer.status;
  // A write that has succeeded must give no error that the script could catch and answer by
  // writing again.
  if (status / 100 == 2) {
    if (!answer.missing.empty()) throw UndeliverableResult(code::kNotSerializable, answer.missing);
    if (answer.is_malformed && !writes) ThrowHttpError(answer, start, ". Its body is not JSON");
    return answer.body;
  }
  const bool is_redirect = !answer.location.empty();
  if (is_redirect && (operation_->redirects.contains(status) || (writes && status == 303)))
    return Value::Object({{"status", status}, {"location", answer.location}});
  std::string advice;
  if (is_redirect) advice = ". Its `location` was not followed, since " + why_not_followed;
  ThrowHttpError(answer, start, advice, writes && (status >= 500 || status == 302));
}

}  // namespace runsdk::internal::openapi
