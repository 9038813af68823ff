#pragma once

#include <set>
#include <string>

#include "capabilities/openapi/listing.h"
#include "capabilities/openapi/operation.h"
#include "capabilities/openapi/schemas.h"

namespace runsdk::internal::openapi {

struct Described {
  Operation operation{};
  std::string description{};
  // It changes with where and how a call is sent, and with what the description says it means.
  std::string version{};
  // The schemas of the function's one argument and of its result.
  Schema input{};
  Schema result{};
};

// Reads the operations of one description.
class OperationReader {
 public:
  // The spec and the options must outlive the reader. `credential` is the one that is sent.
  OperationReader(Spec& spec, const OpenApiOptions& options,
                  const std::optional<Credential>& credential);

  // Throws Unsupported.
  Described Read(const Listed& listed);

  SchemaLibrary& requests() { return requests_; }
  SchemaLibrary& results() { return results_; }

 private:
  std::vector<Value> ParametersOf(const Listed& listed);
  std::optional<Parameter> ReadParameter(const Value& given, const Operation& operation) const;
  Value SchemaOfParameter(const Value& given, std::set<size_t>& uses);

  Spec& spec_;
  const OpenApiOptions& options_;
  SchemaLibrary requests_;
  SchemaLibrary results_;
  // The names that the host sets, in lower case.
  std::set<std::string> own_headers_{"accept", "content-type"};
  std::set<std::string> own_query_;
};

}  // namespace runsdk::internal::openapi
