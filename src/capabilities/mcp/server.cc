#include "capabilities/mcp/server.h"

#include <algorithm>
#include <ranges>

#include "base/text/utf8.h"
#include "capabilities/mcp/tool_call.h"
#include "capabilities/mcp/tool_filter.h"
#include "capabilities/mcp/tool_list.h"

namespace runsdk::internal::mcp {
namespace {

// Not every server says when its tools change.
constexpr auto kListEvery = std::chrono::seconds(60);

std::string ListName(const McpServer& config) { return "mcp tools " + config.url; }

}  // namespace

Server::Server(Runtime& runtime, std::shared_ptr<HttpClient> http, McpServer config,
               Namespace space)
    : runtime_(runtime),
      http_(std::move(http)),
      config_(std::move(config)),
      space_(std::move(space)),
      sessions_(runtime, *http_, config_, [this] { OnChange(); }),
      status_{.name = config_.name},
      trouble_(config_.problem.empty() ? "it is still starting" : config_.problem),
      started_(!config_.problem.empty()) {}

void Server::Start() {
  if (!started_) keeper_ = std::jthread([this](const std::stop_token& stop) { Keep(stop); });
}

void Server::AwaitStart(Clock::time_point deadline, const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  changed_.wait_until(lock, stop, deadline, [&] { return started_; });
  if (stop.stop_requested()) throw Error(code::kCancelled, "the connecting was stopped");
}

void Server::Close() {
  keeper_ = {};
  {
    const std::scoped_lock lock(mutex_);
    closed_ = true;
    const auto names = std::views::keys(versions_);
    runtime_.Replace({names.begin(), names.end()}, {});
  }
  parked_.Close();
  sessions_.Close();
}

std::vector<std::string> Server::function_names() {
  const std::scoped_lock lock(mutex_);
  const auto names = std::views::keys(versions_);
  return {names.begin(), names.end()};
}

McpStatus Server::status() {
  const std::scoped_lock lock(mutex_);
  McpStatus status = status_;
  if (!last_failure_.empty()) status.problems.push_back(last_failure_);
  if (trouble_.empty()) return status;
  status.state = McpStatus::State::kUnavailable;
  status.problems.insert(status.problems.begin(), trouble_);
  return status;
}

void Server::NoteFailure(const std::string& why) {
  const std::scoped_lock lock(mutex_);
  last_failure_ = why;
}

void Server::OnChange() {
  const std::scoped_lock lock(mutex_);
  stale_ = true;
  changed_.notify_all();
}

void Server::Keep(const std::stop_token& stop) {
  static constexpr auto kShortestRest = std::chrono::milliseconds(200);
  std::chrono::milliseconds rest = kShortestRest;
  while (!stop.stop_requested()) {
    std::string trouble;
    try {
      sessions_.EndErased();
      Freshen(std::nullopt, Clock::now() - kListEvery, stop);
    } catch (const Trouble& met) {
      if (met.kind != Trouble::Kind::kChallenged || !sessions_.uses_oauth()) trouble = met.Whole();
      rest = met.kind == Trouble::Kind::kChallenged ? kListEvery : rest;
    } catch (const std::exception& error) {
      trouble = error.what();
    }
    std::unique_lock lock(mutex_);
    started_ = true;
    trouble_ = trouble;
    changed_.notify_all();
    rest = stale_ ? std::min<std::chrono::milliseconds>(rest * 4, kListEvery) : kShortestRest;
    changed_.wait_for(lock, stop, rest, [] { return false; });
    changed_.wait_for(lock, stop, kListEvery, [&] { return stale_; });
  }
}

// Since the last listing, another process may have had a login, or an erasure may have removed the
// list along with the identity whose login it took.
void Server::Recall() {
  if (!sessions_.uses_oauth()) return;
  auto stored = runtime_.Secret(ListName(config_)).get().As<std::optional<Listed>>();
  if (!stored) {
    if (listed_) {
      listed_.emplace();
      instructions_.clear();
    }
    return;
  }
  // A list of store format 1 has no owner, and only its content says whose it is.
  if (!listed_ || listed_->by != stored->by)
    runtime_.Secret(ListName(config_), stored->by.ToOwner()).get();
  listed_ = std::move(stored);
}

void Server::Freshen(const std::optional<Identity>& who, Clock::time_point since,
                     const std::stop_token& stop) {
  const auto is_fresh = [&] {
    const std::scoped_lock lock(mutex_);
    return !stale_ && listed_at_ >= since;
  };
  const auto turn = listing_.Enter(stop);
  if (is_fresh()) return;
  Recall();
  std::vector<Identity> listers{listed_.value_or(Listed()).by};
  if (who && *who != listers[0] && sessions_.uses_oauth()) listers.push_back(*who);
  for (const Identity& lister : listers) {
    try {
      const Value list =
          sessions_.With(lister, stop, [&](Session& one) { return List(one, stop); });
      const Listed listed{.by = lister, .tools = list.As<std::vector<Value>>()};
      if (listed_ && Value(*listed_) != Value(listed))
        runtime_.SetSecret(ListName(config_), listed_.emplace(listed), lister.ToOwner()).get();
      return Publish(listed.tools);
    } catch (const Trouble& trouble) {
      OnChange();
      const bool wants_login = trouble.kind == Trouble::Kind::kChallenged && sessions_.uses_oauth();
      if (wants_login && !listed_) listed_.emplace();
      // A paused run needs its functions even while its login is no good.
      if (listed_ && (!published_ || published_->empty())) Publish(listed_->tools);
      if (lister == listers.back()) throw;
    } catch (...) {
      OnChange();
      throw;
    }
  }
}

Value Server::List(Session& session, const std::stop_token& stop) {
  session.Listen();
  {
    const std::scoped_lock lock(mutex_);
    stale_ = false;
    listed_at_ = Clock::now();
    status_.protocol = session.revision();
  }
  instructions_ = session.instructions();
  return ListTools(session, After(config_.start_timeout_ms), stop);
}

HostFunction Server::LoginFunction() {
  const FunctionOptions options{
      .description = "Has the person log in to " + config_.name +
                     " if they must. Its tools are known to the scripts after that.",
      .effect = Effect::kRead,
      .timeout_ms = kLongestTimeoutMs};
  const auto log_in = [self = shared_from_this()](Call& call) { LogIn(*self, call); };
  HostFunction function = *FunctionSet().Add("login", options, log_in).all().at("login");
  if (space_.former != space_.name) function.former_names = {space_.former + ".$login"};
  return function;
}

void Server::Publish(const std::vector<Value>& definitions) {
  const bool unlisted = listed_ && definitions.empty();
  const auto notes = std::make_shared<const std::string>(instructions_);
  FunctionSet functions;
  std::map<std::string, std::string> versions;
  std::map<std::string, Value> by_name;
  for (const Value& definition : definitions)
    by_name.try_emplace(TextIn(definition, "name"), definition);
  const auto listed = std::views::keys(by_name);
  auto [offered, problems] = FilterTools(config_, {listed.begin(), listed.end()});
  if (unlisted) problems.clear();
  std::erase_if(offered, [&](const std::string& own) {
    return MemberOf(MemberOf(by_name.at(own), "execution"), "taskSupport") == "required";
  });
  for (const auto& [own, name] : NameTools(space_, offered)) {
    try {
      const auto tool = std::make_shared<const Tool>(Tool::Read(by_name.at(own), config_));
      if (name.function.empty()) throw ValueMismatch("another tool would have the same name");
      HostFunction function = tool->ToFunction(config_);
      function.former_names = name.former;
      function.keeps_hyphens = name.keeps_hyphens;
      function.namespace_notes = notes;
      function.run = [self = shared_from_this(), tool](Call& call, const Value& args,
                                                       const Callback<Value>& done) {
        done(CallTool(*self, *tool, call, args[0]));
      };
      functions.Add(name.function, std::move(function));
      versions[name.function] = tool->version;
    } catch (const Error& error) {
      problems.push_back("its tool \"" + Excerpt(own, 100) + "\" is left out: " + error.what());
    }
  }
  const int64_t count = std::ssize(versions);
  if (listed_) {
    const std::string name = space_.name + ".$login";
    functions.Add(name, LoginFunction());
    versions[name] = "";
  }
  const std::scoped_lock lock(mutex_);
  if (closed_) return;
  const auto names = std::views::keys(versions_);
  if (versions != versions_ || instructions_ != published_instructions_)
    runtime_.Replace({names.begin(), names.end()}, functions);
  published_instructions_ = instructions_;
  versions_ = std::move(versions);
  published_ = definitions;
  trouble_.clear();
  status_.state = unlisted ? McpStatus::State::kNeedsLogin : McpStatus::State::kReady;
  status_.tools = count;
  status_.problems = std::move(problems);
}

bool Server::Offers(const Tool& tool) {
  const std::scoped_lock lock(mutex_);
  return std::ranges::any_of(versions_,
                             [&](const auto& one) { return one.second == tool.version; });
}

}  // namespace runsdk::internal::mcp
