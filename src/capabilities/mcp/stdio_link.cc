// A server that is our child, and has a message on each line of its standard streams.

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>

#include <array>
#include <csignal>
#include <filesystem>
#include <ranges>
#include <thread>

#include "base/os/child_process.h"
#include "base/os/streams.h"
#include "base/os/system.h"
#include "base/text/encoding.h"
#include "base/text/utf8.h"
#include "capabilities/mcp/link.h"

namespace runsdk::internal::mcp {
namespace {

constexpr int kExitPatienceMs = 1000;
constexpr size_t kLastWordsBytes = 600;

std::string FindProgram(const McpServer& server) {
  if (server.command.find('/') != std::string::npos) return server.command;
  const char* own = EnvironmentVariable("PATH");
  const std::string paths = (server.env.contains("PATH") ? server.env.at("PATH") + ":" : "") +
                            (own != nullptr ? own : "/usr/local/bin:/usr/bin:/bin");
  for (const auto folder : paths | std::views::split(':')) {
    const std::string path = std::string(folder.begin(), folder.end()) + "/" + server.command;
    std::error_code ignored;
    if (!folder.empty() && path[0] == '/' && access(path.c_str(), X_OK) == 0 &&
        !std::filesystem::is_directory(path, ignored))
      return path;
  }
  throw Trouble(Trouble::Kind::kUnavailable,
                "its command " + server.command + " is not on the PATH");
}

ChildProcess::Launch LaunchOf(const McpServer& server) {
  ChildProcess::Launch launch{.arguments = server.args, .directory = server.cwd};
  launch.arguments.insert(launch.arguments.begin(), FindProgram(server));
  std::map<std::string, std::string> variables = server.env;
  for (const std::string& name : server.inherit_env) {
    if (const char* value = EnvironmentVariable(name.c_str())) variables.emplace(name, value);
  }
  for (const auto& [name, value] : variables) launch.environment.push_back(name + "=" + value);
  return launch;
}

// Gives our end of a standard stream, and then the child's.
std::pair<Descriptor, Descriptor> NewStream(bool to_child) {
  // Unlike a pipe, a socket can be written to without the risk of SIGPIPE.
  auto ends = to_child ? NewSocketPair(SOCK_STREAM) : NewPipe();
  fcntl(ends.first.get(), F_SETFL, O_NONBLOCK);
  return ends;
}

class StdioLink final : public Link {
 public:
  StdioLink(const McpServer& server, std::function<void()> on_change) : Link(std::move(on_change)) {
    ChildProcess::Launch launch = LaunchOf(server);
    has_path_ = std::ranges::any_of(launch.environment,
                                    [](const auto& one) { return one.starts_with("PATH="); });
    std::array<Descriptor, 3> theirs;
    for (size_t i = 0; i < theirs.size(); ++i) {
      std::tie(streams_[i], theirs[i]) = NewStream(i == STDIN_FILENO);
      launch.descriptors.push_back(theirs[i].get());
    }
    process_ = ChildProcess::Spawn(launch);
    thread_ = std::jthread([this] { Attend(); });
  }
  ~StdioLink() override { Close(); }

  void Start(int64_t id, const Outgoing& request) override {
    if (!Queue(RequestMessage(id, request.method, request.params)))
      router().Fail(id, {Trouble::Kind::kSessionExpired, "it has exited"});
  }
  void Post(const Value& message) override { Queue(message); }

  bool is_http() const override { return false; }
  bool alive() override {
    const std::scoped_lock lock(mutex_);
    return !ended_ && !process_.AwaitEnd(0);
  }

  void Close() override {
    const std::scoped_lock joining(close_mutex_);
    stop_.request_stop();
    wake_.Set();
    if (thread_.joinable()) thread_.join();
  }

 private:
  bool Queue(const Value& message) {
    std::string line = PlainJson(message) + "\n";
    const std::scoped_lock lock(mutex_);
    if (ended_ || outbox_.size() > kMaxMessageBytes) return false;
    outbox_ += line;
    wake_.Set();
    return true;
  }

  // Gives whether there is more.
  bool Write() {
    const std::scoped_lock lock(mutex_);
    while (written_ < outbox_.size()) {
      const ssize_t count =
          SendSome(streams_[STDIN_FILENO].get(), std::string_view(outbox_).substr(written_));
      if (count < 0 && errno == EAGAIN) return true;
      written_ = count < 0 ? outbox_.size() : written_ + static_cast<size_t>(count);
    }
    outbox_.clear();
    written_ = 0;
    return false;
  }

  // Gives whether it got anything. A stream that has ended is closed.
  bool Read(size_t stream) {
    std::array<char, 65536> buffer;
    const ssize_t count = read(streams_[stream].get(), buffer.data(), buffer.size());
    if (count == 0) streams_[stream] = {};
    if (count <= 0) return false;
    std::string_view bytes(buffer.data(), static_cast<size_t>(count));
    if (stream == STDERR_FILENO) {
      Remember(bytes);
      return true;
    }
    for (size_t end = 0; (end = bytes.find('\n')) != std::string::npos;
         bytes.remove_prefix(end + 1))
      TakeLine(std::exchange(line_, {}).append(bytes.substr(0, end)));
    line_ += bytes;
    return true;
  }

  // What a server prints by mistake may stand before a message, on the same line.
  void TakeLine(std::string_view line) {
    size_t start = line.find('{');
    for (int tries = 0; tries < 4 && start != std::string::npos; ++tries) {
      if (Receive(line.substr(start), 0)) return;
      start = std::min(line.find(R"({"jsonrpc")", start + 1), line.find(R"({"result")", start + 1));
    }
  }

  void Remember(std::string_view words) {
    last_words_ += words;
    if (last_words_.size() > kLastWordsBytes)
      last_words_.erase(0, last_words_.size() - kLastWordsBytes);
  }

  void Attend() {
    const std::stop_token stop = stop_.get_token();
    for (bool exited = false; !exited && !stop.stop_requested() && streams_[STDOUT_FILENO] &&
                              line_.size() <= kMaxMessageBytes;) {
      std::array<pollfd, 4> ready{{{.fd = Write() ? streams_[0].get() : -1, .events = POLLOUT},
                                   {.fd = streams_[STDOUT_FILENO].get(), .events = POLLIN},
                                   {.fd = streams_[STDERR_FILENO].get(), .events = POLLIN},
                                   {.fd = wake_.descriptor(), .events = POLLIN}}};
      exited = process_.AwaitEnd(-1, ready);
      if (ready[3].revents != 0) wake_.Clear();
      if (ready[STDERR_FILENO].revents != 0) Read(STDERR_FILENO);
      if (ready[STDOUT_FILENO].revents != 0) Read(STDOUT_FILENO);
    }
    Write();
    Conclude(stop.stop_requested());
  }

  void Conclude(bool closed) {
    const bool too_large = line_.size() > kMaxMessageBytes;
    {
      const std::scoped_lock lock(mutex_);
      ended_ = true;
    }
    // What it wrote last still counts. A child of its own could write for ever.
    for (const size_t stream : {size_t{STDOUT_FILENO}, size_t{STDERR_FILENO}}) {
      for (int reads = 0; reads < 32 && Read(stream);) ++reads;
    }
    const std::string why = closed      ? "it was closed"
                            : too_large ? "it sent a message of more than 64 MiB"
                                        : "it exited";
    std::string detail(TrimToken(last_words_));
    if (!has_path_ && detail.find("env: ") != std::string::npos)
      detail += ". It has no PATH; list that in its `inherit_env`";
    router().FailAll(Trouble(Trouble::Kind::kLost, why).Saying(Excerpt(detail, 1000)));

    shutdown(streams_[STDIN_FILENO].get(), SHUT_RDWR);
    if (!process_.AwaitEnd(kExitPatienceMs)) {
      process_.SignalGroup(SIGTERM);
      process_.AwaitEnd(kExitPatienceMs);
    }
    process_.SignalGroup(SIGKILL);
    process_.Reap(0);
  }

  std::array<Descriptor, 3> streams_;
  WakeFlag wake_;
  ChildProcess process_;
  bool has_path_ = false;
  // Only the reading thread uses the next two members.
  std::string line_;
  std::string last_words_;

  std::mutex mutex_;
  std::string outbox_;
  size_t written_ = 0;
  bool ended_ = false;

  std::mutex close_mutex_;
  std::stop_source stop_;
  std::jthread thread_;
};

}  // namespace

std::shared_ptr<Link> StartProcess(const McpServer& server, std::function<void()> on_change) {
  try {
    return std::make_shared<StdioLink>(server, std::move(on_change));
  } catch (const std::system_error& error) {
    throw Trouble(Trouble::Kind::kUnavailable, "cannot start " + server.command +
                                                   (server.cwd.empty() ? "" : " in " + server.cwd) +
                                                   ": " + error.code().message());
  }
}

}  // namespace runsdk::internal::mcp
