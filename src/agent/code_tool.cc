#include <algorithm>
#include <utility>

#include "agent/conversation.h"
#include "agent/messages.h"
#include "base/os/crypto.h"
#include "base/text/encoding.h"
#include "base/text/utf8.h"
#include "runsdk/agent.h"
#include "runsdk/text.h"

namespace runsdk {
namespace agent {
namespace {

bool IsModelsMistake(const std::string& error_code) {
  return error_code == code::kInvalidArguments || error_code == code::kUnknownRun ||
         error_code == code::kWrongScope || error_code == code::kWrongApplication;
}

std::vector<Decision> DecisionsFor(const Outcome& outcome, const ChatAnswer& answer,
                                   const std::string& principal) {
  const std::string by = answer.by.value_or(principal);
  std::vector<Decision> decisions;
  for (const Request& request : outcome.requests) {
    if (!IsForTheChat(request)) continue;
    if (!answer.approved) {
      decisions.push_back(request.Deny(by, answer.reason));
    } else {
      decisions.push_back(request.kind == RequestKind::kApproval ? request.Approve(by)
                                                                 : request.Answer(by, true));
    }
  }
  return decisions;
}

// One call of the code tool, from its input to its result. Its pending callback keeps it alive.
class ToolCall : public std::enable_shared_from_this<ToolCall> {
 public:
  enum class Mode : uint8_t { kAdvance, kInspect };

  ToolCall(std::shared_ptr<Conversation> conversation, bool names_session, int64_t max_files,
           Mode mode, CodeCallOptions options, Callback<CodeResult> done)
      : conversation_(std::move(conversation)),
        names_session_(names_session),
        max_files_(max_files),
        mode_(mode),
        options_(std::move(options)),
        done_(std::move(done)) {}

  void Begin(const Value& input) try {
    input_ = ReadInput(input);
    const bool has_run = !input_.code.empty() || !input_.run_id.empty();
    if (!has_run && mode_ == Mode::kInspect) {
      Finish(CodeResult{.labels = conversation_->labels()});
    } else if (!input_.search.empty()) {
      Finish(CodeResult{.text = conversation_->runtime().Search(
                            input_.search, {.among = conversation_->selection()}),
                        .labels = conversation_->labels()});
    } else if (!input_.run_id.empty()) {
      conversation_->Find(input_.run_id, Next<RunInfo>(&ToolCall::Advance));
    } else {
      conversation_->InOrder(Next<std::shared_ptr<void>>(&ToolCall::OnTurn));
    }
  } catch (...) {
    Finish(std::current_exception());
  }

 private:
  template <class T, class Step>
  Callback<T> Next(Step step) {
    const auto self = shared_from_this();
    return Then<T>(Callback<CodeResult>(
                       [self](Result<CodeResult> failed) { self->Finish(std::move(failed)); }),
                   [self, step](T&& value) { ((*self).*step)(std::move(value)); });
  }

  Watchers watchers() const { return {.on_event = options_.on_event, .stop = options_.stop}; }

  // Parallel calls keep their order, though each must read the store before its script can start.
  void OnTurn(std::shared_ptr<void> turn) {
    turn_ = std::move(turn);
    only_resets_ = input_.code.empty();
    if (only_resets_ && options_.idempotency_key.empty())
      return conversation_->Reset(Next<bool>(&ToolCall::ReportReset));
    // A run records the key, so that a repeated tool call does not reset again.
    if (only_resets_) {
      input_.code = "// Reset";
      input_.choices = {.check = false, .reset = true};
    }
    conversation_->FindByKey(options_.idempotency_key,
                             Next<std::optional<RunInfo>>(&ToolCall::StartUnlessFound));
  }

  void StartUnlessFound(std::optional<RunInfo> run) {
    if (run && run->source != input_.code)
      throw Error(code::kInvalidOption, "the idempotency key was used before, for other code");
    if (run) return Advance(std::move(*run));
    if (mode_ == Mode::kInspect) return Finish(CodeResult{.labels = conversation_->labels()});
    if (options_.answer || options_.decisions)
      throw Error(code::kStaleDecision, "the tool call that was answered has no run in this store");
    Watchers starting = watchers();
    // A conversation without a session has no turn, and its calls may come on any thread.
    if (turn_.use_count() > 0)
      starting.on_started = [self = shared_from_this()] { self->turn_.reset(); };
    conversation_->Start(input_.code, input_.choices, options_.idempotency_key, std::move(starting),
                         Next<Outcome>(&ToolCall::Report));
  }

  void Advance(RunInfo run) {
    turn_.reset();
    is_found_ = true;
    Outcome& outcome = run.outcome;
    const std::optional<ChatAnswer>& answer = options_.answer;
    const bool is_answered =
        (answer || options_.decisions) && outcome.paused() && outcome.usage.pauses == input_.pause;
    const bool cancels = answer && !answer->approved && answer->cancel;
    // To resume would begin another pause, and an answer to this pause would then be lost.
    const bool waits = outcome.paused() && std::ranges::any_of(outcome.requests, IsForTheChat);
    if (mode_ == Mode::kInspect || (!is_answered && (waits || cancels)))
      return Report(std::move(outcome));

    std::vector<Decision> decisions;
    if (is_answered && answer) decisions = DecisionsFor(outcome, *answer, run.principal);
    if (is_answered && options_.decisions)
      decisions.insert(decisions.end(), options_.decisions->begin(), options_.decisions->end());
    input_.run_id = run.run_id;
    if (cancels) {
      conversation_->runtime().Decide(std::move(decisions), {.scope = run.scope},
                                      Next<std::vector<Request>>(&ToolCall::Cancel));
    } else {
      conversation_->Resume(run.run_id, std::move(decisions), watchers(),
                            Next<Outcome>(&ToolCall::Report));
    }
  }

  void Cancel(const std::vector<Request>& /*denied*/) {
    conversation_->runtime().Cancel(input_.run_id, {}, Next<Outcome>(&ToolCall::Report));
  }

  void ReportReset(bool /*existed*/) {
    Finish(CodeResult{.text = "There are no variables now.", .labels = conversation_->labels()});
  }

  void Report(Outcome outcome) {
    if (only_resets_ && outcome.completed()) return ReportReset(true);
    CodeResult result =
        ResultOf(std::move(outcome), input_.pause, conversation_->labels(), max_files_);
    if (mode_ == Mode::kInspect) return Finish(std::move(result));
    conversation_->SaveLabels(
        [self = shared_from_this(), result = std::move(result)](Result<bool> saved) mutable {
          if (!saved.ok()) return self->Finish(saved.error());
          self->Finish(std::move(result));
        });
  }

  void Finish(Result<CodeResult> result) {
    turn_.reset();
    try {
      result.value();
    } catch (const Error& error) {
      // Once the input has led to a run, an error is about the application's decisions.
      if (IsModelsMistake(error.code()) && !is_found_)
        result = CodeResult{.text = VisibleText(error.what()),
                            .status = Status::kFailed,
                            .mistake = error.code(),
                            .labels = conversation_->labels()};
    } catch (...) {  // NOLINT(bugprone-empty-catch): it stays in `result`.
    }
    if (result.ok() && !result.value().text.empty()) {
      std::string& text = result.value().text;
      SpoilSessionLines(text);
      if (names_session_ && result.value().outcome)
        AddSessionLine(text, conversation_->options().session);
      text += LabelsLine(result.value().labels);
    }
    // If `done` throws, this is called again.
    if (done_) std::exchange(done_, nullptr)(std::move(result));
  }

  const std::shared_ptr<Conversation> conversation_;
  const bool names_session_;
  const int64_t max_files_;
  const Mode mode_;
  const CodeCallOptions options_;
  Callback<CodeResult> done_;
  ToolInput input_;
  std::shared_ptr<void> turn_;
  bool is_found_ = false;
  bool only_resets_ = false;
};

// The first text that names a session decides, since parallel calls may each have begun one.
std::string SessionFor(const CodeToolOptions& options) {
  static constexpr size_t kLongestName = 1024;
  if (const std::string& id = options.conversation; !id.empty()) {
    const bool can_be_name = id.size() <= kLongestName && internal::IsUtf8(id) &&
                             id.find_first_of(std::string("\n\0", 2)) == std::string::npos;
    return can_be_name ? id : "conversation_" + internal::ToHex(internal::Sha256(id));
  }
  for (const std::string& text : options.history) {
    if (std::string session = SessionIn(text); !session.empty()) return session;
  }
  return options.new_session.empty() ? "" : SessionNamedAfter(options.new_session);
}

std::shared_ptr<Conversation> Continue(Runtime& runtime, RunOptions run,
                                       const CodeToolOptions& options) {
  if (!run.idempotency_key.empty())
    throw Error(code::kInvalidOption,
                "an idempotency key stands for one run, so give it to a call, not to the tool");
  if (run.session.empty()) run.session = SessionFor(options);
  for (const std::string& text : options.history) {
    const std::vector<std::string> labels = LabelsIn(text);
    run.labels.insert(run.labels.end(), labels.begin(), labels.end());
  }
  return std::make_shared<Conversation>(runtime, std::move(run), options.earlier_runs,
                                        options.conversation);
}

// Every future form of the runtime throws WOULD_DEADLOCK on the loop, and Stats is the cheapest.
void RefuseOnTheLoop(Runtime& runtime) { runtime.Stats(); }

}  // namespace
}  // namespace agent

CodeTool::CodeTool(Runtime& runtime, RunOptions run, CodeToolOptions options)
    : options_(std::move(options)),
      names_session_(run.session.empty() && options_.conversation.empty() &&
                     !agent::SessionFor(options_).empty()),
      conversation_(agent::Continue(runtime, std::move(run), options_)) {
  if (options_.max_files < 0) throw Error(code::kInvalidOption, "max_files must not be negative");
}

std::string CodeTool::description() const {
  const Runtime& runtime = conversation_->runtime();
  const Selection selection = conversation_->selection();
  return runtime.Instructions(selection) + (options_.max_files > 0 ? agent::kOnImages : "") + "\n" +
         runtime.Types(selection, options_.max_type_chars)
             .value_or("Find the functions with `search` first.");
}

std::future<CodeResult> CodeTool::Call(const Value& input, CodeCallOptions options) {
  agent::RefuseOnTheLoop(conversation_->runtime());
  return agent::FutureOf<CodeResult>(
      [&](Callback<CodeResult> done) { Call(input, std::move(options), std::move(done)); });
}

void CodeTool::Call(const Value& input, CodeCallOptions options, Callback<CodeResult> done) {
  std::make_shared<agent::ToolCall>(conversation_, names_session_, options_.max_files,
                                    agent::ToolCall::Mode::kAdvance, std::move(options),
                                    std::move(done))
      ->Begin(input);
}

std::future<CodeResult> CodeTool::Inspect(const Value& input, const std::string& idempotency_key) {
  agent::RefuseOnTheLoop(conversation_->runtime());
  return agent::FutureOf<CodeResult>(
      [&](Callback<CodeResult> done) { Inspect(input, idempotency_key, std::move(done)); });
}

void CodeTool::Inspect(const Value& input, const std::string& idempotency_key,
                       Callback<CodeResult> done) {
  std::make_shared<agent::ToolCall>(
      conversation_, names_session_, options_.max_files, agent::ToolCall::Mode::kInspect,
      CodeCallOptions{.idempotency_key = idempotency_key}, std::move(done))
      ->Begin(input);
}

}  // namespace runsdk
