#pragma once

// What the model sends to the code tool, and the text that it gets back.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "runsdk/agent.h"

namespace runsdk::agent {

// Exactly one of the three strings is not empty.
struct ToolInput {
  std::string code{};
  std::string search{};
  std::string run_id{};
  // As CodeResult::pause.
  int64_t pause = 1;
};

// Throws INVALID_ARGUMENTS.
ToolInput ReadInput(const Value& input);

// Whether a ChatAnswer settles the request.
bool IsForTheChat(const Request& request);

// The result of a tool call that stands for `pause`, in a conversation with these labels.
CodeResult ResultOf(Outcome outcome, int64_t pause, std::vector<std::string> labels);

// The last line of a result's text, or nothing if there are no labels. Labels travel in the text
// because it outlasts any way of storing a conversation.
std::string LabelsLine(const std::vector<std::string>& labels);
// The labels that such lines list anywhere in `text`.
std::vector<std::string> LabelsIn(std::string_view text);

}  // namespace runsdk::agent
