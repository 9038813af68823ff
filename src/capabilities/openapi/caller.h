#pragma once

#include <cstddef>
#include <memory>
#include <string>

#include "capabilities/fetch/fetcher.h"
#include "capabilities/openapi/operation.h"
#include "capabilities/openapi/paths.h"
#include "capabilities/openapi/response.h"

namespace runsdk::internal::openapi {

// What the functions of one API share.
struct Api {
  Api(const HttpOptions& options, PathIndex index) : fetcher(options), paths(std::move(index)) {}

  Fetcher fetcher;
  const PathIndex paths;
};

// The steps of one operation's host function. Any thread may use it.
class OperationCaller {
 public:
  // `place` is the operation's place in the API's paths, and `schema` that of its argument.
  OperationCaller(std::shared_ptr<Api> api, size_t place, Operation operation, Value schema);

  // Returns the list of checked arguments. It refuses all that Run could not send, so that nobody
  // is asked about such a call. Throws ValueMismatch.
  Value Check(const Value& args) const;
  Value Run(Call& call, const Value& args) const;

 private:
  bool MayFollow(const FetchRequest& request, const Answer& answer, std::string& why_not) const;
  Value ResultOf(const Call& call, const FetchRequest& request, const Answer& answer,
                 const std::string& why_not_followed) const;

  std::shared_ptr<Api> api_;
  size_t place_;
  // A response may still be read when its call has ended.
  std::shared_ptr<const Operation> operation_;
  Value schema_;
};

}  // namespace runsdk::internal::openapi
