#pragma once

// The code tool: one tool through which a model runs scripts. See docs/frameworks.md.

#include <cstdint>
#include <functional>
#include <future>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "runsdk/export.h"
#include "runsdk/runtime.h"

namespace runsdk {

namespace agent {
class Conversation;
}

struct CodeToolOptions {
  std::string name = "run_code";
  // If the declarations are longer than this, the description tells the model to search for them.
  int64_t max_type_chars = 8000;
  // The most images and PDFs that one result passes to the model. Give 0 if it reads only text.
  int64_t max_files = ContentLimits().max_files;
  // An id for the conversation, unique in its scope. It names the conversation's session. A store
  // also keeps the conversation's labels under this id, for every principal that takes part.
  std::string conversation{};
  // The texts of the tool's earlier results, for a conversation that this CodeTool did not begin.
  // New runs start with the labels that these texts list, in the session that they name.
  std::vector<std::string> history{};
  // For a conversation that has no id, and whose results come back as `history`: random text that
  // nobody can guess. If `history` names no session yet, a new one is named after this text. Give
  // parallel calls the same text.
  std::string new_session{};
  // The ids of earlier runs whose result texts are lost. Their labels are read from the store.
  std::vector<std::string> earlier_runs{};
};

// A person's plain yes or no to a pause. It settles the approvals, and the questions whose details
// have `confirm: true`, unless they name approvers. It must never come from the model.
struct ChatAnswer {
  bool approved = false;
  // Who answered. By default, the principal.
  std::optional<std::string> by{};
  // The script sees the reason of a no.
  std::string reason{};
  // With a no: cancels the run, instead of letting the script handle the denial.
  bool cancel = false;
};

// A tool call stands for one pause: the pause that its ticket names, or the first pause of its
// `code`. `answer` and `decisions` count only if the run is in that pause when the call begins, so
// an answer that is sent twice cannot settle a later pause.
struct CodeCallOptions {
  // For a caller that may repeat a tool call: `code` with the same key finds the run that it
  // started before. It needs a store. A key that was used for other code is an INVALID_OPTION.
  std::string idempotency_key{};
  std::optional<ChatAnswer> answer{};
  std::optional<std::vector<Decision>> decisions{};
  // If set, these two replace the tool's for this call.
  std::function<void(const Event&)> on_event{};
  std::stop_token stop{};
};

struct RUNSDK_EXPORT CodeResult {
  // All that the model should read.
  std::string text{};
  // The images and PDFs of the script's result, which `text` refers to. Send them after it.
  std::vector<ContentBlock> attachments{};
  // The status of the run. A search is kCompleted, and a mistake is kFailed.
  Status status = Status::kCompleted;
  // If the model's input was wrong, the error code. `text` then tells the model what to change.
  std::string mistake{};
  // Empty for a search or a mistake.
  std::string run_id{};
  // The requests that wait for a decision.
  std::vector<Request> requests{};
  // If the run can go on, its ticket, as in "run_1f@2". Call the tool with {"resume": ticket}.
  std::string resume{};
  // The number of the pause that this tool call stands for, from 1. See CodeCallOptions.
  int64_t pause = 1;
  // True if the run is in that pause, and a ChatAnswer would settle one of its requests.
  bool awaits_answer = false;
  // The labels of the conversation so far, sorted.
  std::vector<std::string> labels{};
  std::optional<Outcome> outcome{};

  // What a ChatAnswer would settle, for a person: one line for each request, with all of its
  // arguments. No character in it is invisible or reorders the others.
  std::string Prompt() const;
  // The requests as a plain JSON list, for a chat that stores or sends them. Values that JSON lacks
  // become strings or lists. Past 256 KiB, a request has its fields as text in `arguments.json`.
  std::string RequestsJson() const;
};

// Each run of a CodeTool starts with the labels of the runs before it, because a model can copy
// what one script read into the next. Variables persist only if the options identify a
// conversation: by RunOptions::session, or by `conversation`, `history` or `new_session`. Otherwise
// the tool might serve several people, who must not see each other's data.
//
// Any thread may use it. The runtime must outlive it, and needs a store for a paused run to go on.
class RUNSDK_EXPORT CodeTool {
 public:
  // `run` has the options of every run. The model can resume only runs of the same application,
  // scope and principal. Throws INVALID_OPTION if `run` has an idempotency key.
  explicit CodeTool(Runtime& runtime, RunOptions run = {}, CodeToolOptions options = {});

  const std::string& name() const { return options_.name; }
  // Describes the functions that the runtime has now.
  std::string description() const;
  // The JSON Schema of the input, which has one of `code`, `search` and `resume`. With `code`, it
  // may have `onRepeat`, `check` and `reset`. It may also have `reset` alone.
  static Value input_schema();

  // Handles a tool call. `input` is the model's arguments: an object, or a string with its JSON.
  // Nothing in the input can decide a request. A mistake of the model's is a result, and only the
  // application's own mistakes are errors. The two forms work as those of Runtime.
  std::future<CodeResult> Call(const Value& input, CodeCallOptions options = {});
  void Call(const Value& input, CodeCallOptions options, Callback<CodeResult> done);

  // Reports where the run of a tool call stands, and runs and decides nothing. For a search, or
  // `code` that has no run yet, the result is empty.
  std::future<CodeResult> Inspect(const Value& input, const std::string& idempotency_key = "");
  void Inspect(const Value& input, const std::string& idempotency_key, Callback<CodeResult> done);

 private:
  CodeToolOptions options_;
  // Results name the session, so that `history` can.
  bool names_session_ = false;
  // Shared with the calls under way, which may outlive the tool.
  std::shared_ptr<agent::Conversation> conversation_;
};

}  // namespace runsdk
