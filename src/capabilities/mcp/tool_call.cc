#include "capabilities/mcp/tool_call.h"

#include "capabilities/mcp/questions.h"

namespace runsdk::internal::mcp {
namespace {

constexpr int kMaxRounds = 100;

// Where a call stood when it asked. It is journaled: see docs/formats.md.
struct Standing {
  std::string version{};
  // How often the server has asked.
  int rounds = 0;
  // Its last `input_required` result. The revisions with a handshake have none.
  Value interim{};
};
RUNSDK_STRUCT(Standing, version, rounds, interim)

Identity IdentityOf(const Call& call) {
  return {.scope = call.scope(), .principal = call.principal()};
}

// Returns if a person has said that they logged in.
void RequireLogin(Server& server, Call& call, const Trouble& challenge) {
  const std::string& name = server.config().name;
  AuthPrompt prompt{.provider = name, .reason = name + " refuses the credentials in its headers"};
  if (!server.sessions().uses_oauth()) return call.RequireAuth(prompt);
  std::optional<std::string> url = "";
  try {
    url = server.sessions().logins().Begin(IdentityOf(call), challenge, call.stop_token());
    prompt.reason = "";
  } catch (const Error& error) {
    if (error.code() != code::kLoginFailed) throw;
    prompt.reason = name + " wants a login, but none can begin: " + error.what();
  }
  const bool is_narrowed = !server.config().oauth.scopes.empty();
  if (!url) {
    throw ScriptError(code::kMcpError,
                      name + " does not allow this, " +
                          (is_narrowed ? "with the `oauth.scopes` that it is configured with"
                                       : "whatever the login"));
  }
  prompt.url = *url;
  call.RequireAuth(prompt);
}

// Tries `work` until it has an answer of the server's, or one for the script.
Value Persevere(Server& server, Call& call, const std::function<Value()>& work) {
  using Kind = Trouble::Kind;
  const bool reads = call.effect() == Effect::kRead;
  for (bool retried = false;;) {
    try {
      return work();
    } catch (const Trouble& trouble) {
      const std::string limit =
          trouble.kind == Kind::kTimedOut
              ? " (its timeout_ms is " + std::to_string(server.config().timeout_ms) + ")"
              : "";
      const std::string message =
          call.function() + ": the server failed: " + trouble.what() + limit;
      if (trouble.kind != Kind::kChallenged && !call.cancelled())
        server.NoteFailure(call.function() + " got no answer: " + trouble.Whole() + limit);
      if (trouble.kind == Kind::kChallenged) {
        RequireLogin(server, call, trouble);
      } else if (trouble.in_doubt() && !reads) {
        throw OutcomeUnknown(call.function() + ": " + trouble.Whole());
      } else if (trouble.kind != Kind::kLost || std::exchange(retried, true)) {
        throw ScriptError(
            trouble.kind == Kind::kTimedOut ? code::kMcpTimeout : code::kMcpUnavailable, message);
      }
    }
  }
}

class ToolCall {
 public:
  ToolCall(Server& server, const Tool& tool, Call& call, Value arguments)
      : server_(server),
        tool_(tool),
        call_(call),
        arguments_(std::move(arguments)),
        questions_(call, server.config().name),
        standing_(
            call.kept().As<std::optional<Standing>>().value_or(Standing{.version = tool.version})),
        resumed_(standing_.rounds > 0) {}

  // Gives the last response.
  Value Converse() try { return TakeRounds(); } catch (Trouble& trouble) {
    if (is_half_done() && trouble.kind != Trouble::Kind::kChallenged)
      trouble.kind = Trouble::Kind::kLost;
    throw;
  }

 private:
  // A tool asks before it acts, but one that has had an answer may have acted on it.
  bool is_half_done() const { return standing_.rounds > 1 && call_.effect() != Effect::kRead; }

  Value TakeRounds() {
    if (auto response = AnswerParked()) return *response;
    if (standing_.version != tool_.version || standing_.interim.is_undefined()) StartOver();
    for (;;) {
      const Value params = NextParams();
      const Value response =
          server_.sessions().With(IdentityOf(call_), call_.stop_token(),
                                  [&](Session& session) { return Send(session, params); });
      // What a server gave to go on with may be good only for a while, or in that process.
      if (std::exchange(resumed_, false) && !params["requestState"].is_undefined() &&
          NumberIn(response["error"], "code") == kInvalidParams) {
        StartOver();
        continue;
      }
      if (TextIn(response["result"], "resultType") != "input_required") return response;
      standing_.interim = response["result"];
      CountRound();
      if (standing_.interim["inputRequests"].is_undefined())
        call_.Sleep(std::chrono::milliseconds(100));
    }
  }

  void StartOver() {
    if (is_half_done())
      throw OutcomeUnknown(call_.function() +
                           " was half done, and the server cannot go on with it");
    standing_ = {.version = tool_.version};
    resumed_ = false;
    call_.Keep({});
  }

  void CountRound() {
    if (++standing_.rounds > kMaxRounds)
      throw Trouble(Trouble::Kind::kTimedOut, "it asks without end");
    call_.Keep(standing_);
  }

  Value NextParams() {
    const Value requests = MemberOf(standing_.interim, "inputRequests");
    std::optional<std::map<std::string, Value>> responses;
    if (requests.kind() == Value::Kind::kObject) {
      responses.emplace();
      requests.ForEachMember([&](std::string_view key, const Value& request) {
        if (TextIn(request, "method") != "elicitation/create")
          throw ScriptError(code::kMcpError,
                            call_.function() + " needs what this client does not offer");
        const std::string place =
            std::to_string(standing_.rounds) + "." + std::to_string(responses->size() + 1);
        responses->emplace(key, questions_.Answer(request["params"], place));
      });
    }
    return Value::Object({{"name", tool_.name},
                          {"arguments", arguments_},
                          {"inputResponses", responses ? Value(*responses) : Value()},
                          {"requestState", MemberOf(standing_.interim, "requestState")}});
  }

  // What a person approved is held to what the server says now.
  void CheckCurrent() {
    try {
      server_.Freshen(IdentityOf(call_), call_.approved() ? began_ : Clock::time_point(),
                      call_.stop_token());
    } catch (Trouble& trouble) {
      if (trouble.in_doubt())
        trouble.kind = trouble.kind == Trouble::Kind::kLost ? Trouble::Kind::kSessionExpired
                                                            : Trouble::Kind::kUnavailable;
      throw;
    }
    if (!server_.Offers(tool_)) throw FunctionReplaced();
  }

  Value Send(Session& session, const Value& params) {
    if (standing_.rounds == 0 || resumed_) CheckCurrent();
    if (call_.cancelled()) throw Trouble(Trouble::Kind::kUnavailable, "the call was cancelled");
    return Attend(session.Begin({.method = "tools/call",
                                 .params = params,
                                 .asker = std::string(Value(IdentityOf(call_)).text()),
                                 .headers = tool_.HeadersFor(arguments_),
                                 .at_most_once = call_.effect() != Effect::kRead}));
  }

  Value Attend(std::unique_ptr<Exchange> exchange) {
    for (;;) {
      const Value message = exchange->Next(After(server_.config().timeout_ms), call_.stop_token());
      const Value params = message["params"];
      const std::string method = TextIn(message, "method");
      if (method.empty()) return message;
      if (method == "notifications/progress") {
        call_.Report({.done = NumberIn(params, "progress").value_or(0),
                      .total = NumberIn(params, "total"),
                      .message = TextIn(params, "message")});
      } else {
        CountRound();
        AnswerInPlace(exchange, params);
      }
    }
  }

  void AnswerInPlace(std::unique_ptr<Exchange>& exchange, const Value& question) {
    try {
      exchange->Answer(questions_.Answer(question, std::to_string(standing_.rounds) + ".1"));
    } catch (const Suspended&) {
      server_.parked().Park(call_, std::move(exchange), question);
      throw;
    }
  }

  // Gives nothing unless this process has the call still open, or the server ended it well.
  std::optional<Value> AnswerParked() {
    if (!resumed_ || !standing_.interim.is_undefined()) return std::nullopt;
    std::optional<ParkedCalls::Parked> parked = server_.parked().Take(call_);
    if (parked && !parked->exchange) return parked->response;
    if (!parked || standing_.version != tool_.version) return std::nullopt;
    AnswerInPlace(parked->exchange, parked->question);
    return Attend(std::move(parked->exchange));
  }

  Server& server_;
  const Tool& tool_;
  Call& call_;
  const Value arguments_;
  Questions questions_;
  Standing standing_;
  // It goes on from an earlier invocation, and the server has not heard of that yet.
  bool resumed_;
  const Clock::time_point began_ = Clock::now();
};

}  // namespace

Value CallTool(Server& server, const Tool& tool, Call& call, const Value& arguments) {
  ToolCall tool_call(server, tool, call, arguments);
  const Value response = Persevere(server, call, [&] { return tool_call.Converse(); });
  // So that the next script has the tools that this call brought. If not, they come later.
  Result<bool>::Of([&] {
    server.Freshen(IdentityOf(call), {}, call.stop_token());
    return true;
  });
  return ResultForScript(response, call.function(), call.has_format_1() ? nullptr : &call.limits(),
                         tool.returns_json_text && !call.has_format_1());
}

void LogIn(Server& server, Call& call) {
  Persevere(server, call, [&] {
    return server.sessions().With(IdentityOf(call), call.stop_token(), [&](Session&) {
      server.Freshen(IdentityOf(call), Clock::now(), call.stop_token());
      return Value();
    });
  });
}

}  // namespace runsdk::internal::mcp
