#include "support/processes.h"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <stdexcept>
#include <thread>
#include <utility>

namespace runsdk::test {
namespace {

namespace fs = std::filesystem;

std::string ProcFile(pid_t pid, const std::string& file) {
  return ReadFile("/proc/" + std::to_string(pid) + "/" + file);
}

pid_t ParentOf(pid_t pid) { return static_cast<pid_t>(ProcNumber(pid, "status", "PPid:")); }

std::vector<char*> Pointers(const std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (const std::string& text : strings) pointers.push_back(const_cast<char*>(text.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

}  // namespace

void WaitUntil(const std::function<bool()>& condition) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(30);
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) throw std::runtime_error("waited in vain");
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
}

bool IsUnderGvisor() { return secure_getenv("RUNSDK_TEST_GVISOR") != nullptr; }

int64_t ProcNumber(pid_t pid, const std::string& file, const std::string& label) {
  const std::string text = ProcFile(pid, file);
  const size_t at = text.find("\n" + label);
  return at == std::string::npos ? -1 : std::stoll(text.substr(at + 1 + label.size()));
}

bool IsAlive(pid_t pid) {
  const std::string status = ProcFile(pid, "status");
  return !status.empty() && status.find("\nState:\tZ") == std::string::npos;
}

std::vector<pid_t> ChildrenOf(pid_t parent) {
  std::vector<pid_t> children;
  for (const auto& entry : fs::directory_iterator("/proc")) {
    const std::string name = entry.path().filename();
    if (name[0] > '0' && name[0] <= '9' && ParentOf(std::stoi(name)) == parent)
      children.push_back(std::stoi(name));
  }
  return children;
}

std::vector<pid_t> Zygotes(pid_t application) {
  std::vector<pid_t> zygotes = ChildrenOf(application == 0 ? getpid() : application);
  std::erase_if(zygotes, [](pid_t pid) { return !IsAlive(pid); });
  return zygotes;
}

std::vector<pid_t> Tasks(pid_t application) {
  std::vector<pid_t> tasks;
  for (const pid_t zygote : Zygotes(application)) {
    for (const pid_t task : Zygotes(zygote)) tasks.push_back(task);
  }
  return tasks;
}

void Signal(pid_t pid, int signal) {
  pid_t ancestor = ParentOf(pid);
  while (ancestor > 1 && ancestor != getpid()) ancestor = ParentOf(ancestor);
  if (pid <= 1 || ancestor != getpid()) throw std::runtime_error("not a process of ours");
  kill(pid, signal);
}

size_t CountOwn(const std::string& folder) {
  return static_cast<size_t>(std::distance(fs::directory_iterator("/proc/self/" + folder), {}));
}

Child::Child(const Command& command) {
  std::array<std::string, 3> streams = {streams_.Write("in", command.input),
                                        streams_.Write("out", ""), streams_.Write("err", "")};
  if (command.terminal) {
    std::array<char, 64> name{};
    terminal_ = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC);
    if (unlockpt(terminal_) != 0 || ptsname_r(terminal_, name.data(), name.size()) != 0 ||
        write(terminal_, command.input.data(), command.input.size()) < 0) {
      throw std::runtime_error("cannot open a terminal");
    }
    streams.fill(name.data());
  }
  const std::vector<char*> arguments = Pointers(command.arguments);
  const std::vector<char*> environment = Pointers(command.environment);
  // Opened here, so that a terminal has a reader before anyone waits for it.
  std::array<int, 3> opened{};
  for (size_t i = 0; i < opened.size(); ++i)
    opened[i] = open(streams[i].c_str(), O_RDWR | O_NOCTTY | O_CLOEXEC);

  pid_ = fork();
  if (pid_ == 0) {
    for (size_t i = 0; i < opened.size(); ++i) dup2(opened[i], static_cast<int>(i));
    // A test that runs in the background inherits it as ignored.
    signal(SIGINT, SIG_DFL);
    if (command.prepare != nullptr) command.prepare();
    if (command.directory.empty() || chdir(command.directory.c_str()) == 0) {
      execve(arguments[0], arguments.data(), environment.data());
    }
    _exit(127);
  }
  for (const int descriptor : opened) close(descriptor);
  if (pid_ < 0) throw std::runtime_error("cannot fork");
}

Child::~Child() {
  if (pid_ > 1) {
    kill(pid_, SIGKILL);
    waitpid(pid_, nullptr, 0);
  }
  if (terminal_ >= 0) close(terminal_);
}

void Child::WaitForOutput(const std::string& text) const {
  WaitUntil([&] { return ReadFile(streams_ / "out").find(text) != std::string::npos; });
}

Exit Child::Wait() {
  std::string shown;
  std::array<char, 4096> chunk{};
  for (ssize_t size = 0;
       terminal_ >= 0 && (size = read(terminal_, chunk.data(), chunk.size())) > 0;) {
    shown.append(chunk.data(), static_cast<size_t>(size));
  }
  int status = 0;
  waitpid(std::exchange(pid_, 0), &status, 0);
  return {.status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status),
          .out = shown + ReadFile(streams_ / "out"),
          .err = ReadFile(streams_ / "err")};
}

}  // namespace runsdk::test
