#pragma once

// Reads what an operation takes as its body, and what it gives.

#include <vector>

#include "capabilities/openapi/operation.h"
#include "capabilities/openapi/schemas.h"

namespace runsdk::internal::openapi {

// The style of a parameter or of a form's field, from its `style`, `explode` or `collectionFormat`.
// Throws Unsupported.
Style StyleOf(const Value& described, bool is_swagger, bool is_form);

// Swagger 2 has its body among the parameters. Returns it as the Request Body Object of OpenAPI 3,
// or `undefined` if there is none.
Value RequestBodyOfSwagger(const Spec& spec, const Value& definition,
                           const std::vector<Value>& parameters);

// Sets `operation.body` from a Request Body Object, and returns the converted schema of the body.
// Throws Unsupported.
Value ReadBody(Spec& spec, SchemaLibrary& library, const Value& request_body, Operation& operation,
               std::set<size_t>& uses);

// Sets what `operation` expects and accepts, and returns the converted schema of its result.
Schema ReadResult(Spec& spec, SchemaLibrary& library, const Value& definition,
                  Operation& operation);

}  // namespace runsdk::internal::openapi
