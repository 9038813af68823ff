#pragma once

#include <map>
#include <string>

#include "runsdk/call.h"

namespace runsdk::internal::mcp {

// Puts the elicitations of a server to a person, for one invocation of a call.
class Questions {
 public:
  Questions(Call& call, std::string server) : call_(call), server_(std::move(server)) {}

  // `params` are those of elicitation/create, and `place` tells it from the others of this call.
  // Gives the result for the server. Throws Suspended, or ScriptError if it cannot be asked.
  Value Answer(const Value& params, const Value& place);

 private:
  Value Fill(const std::string& question, const Value& details);

  Call& call_;
  std::string server_;
  // For a tool that starts over, and asks the same again.
  std::map<std::string, Value> answers_;
};

}  // namespace runsdk::internal::mcp
