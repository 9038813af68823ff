#pragma once

// Starting, finding and signalling real processes. Only our own descendants can be signalled.

#include <sys/types.h>

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "support/scratch.h"

namespace runsdk::test {

// For what gives no event, such as the end of a grandchild. Throws after 30 seconds.
void WaitUntil(const std::function<bool()>& condition);

std::vector<pid_t> ChildrenOf(pid_t parent);
// The live children and grandchildren of a process, by default this one.
std::vector<pid_t> Zygotes(pid_t application = 0);
std::vector<pid_t> Tasks(pid_t application = 0);
// Not gone, and no zombie.
bool IsAlive(pid_t pid);
// Throws unless it descends from this process.
void Signal(pid_t pid, int signal);

// Whether these tests run under gVisor, as `make test-gvisor` says that they do.
bool IsUnderGvisor();

// The number after `label` in /proc/PID/`file`, or -1.
int64_t ProcNumber(pid_t pid, const std::string& file, const std::string& label);
// How many entries /proc/self/`folder` has.
size_t CountOwn(const std::string& folder);

struct Command {
  std::vector<std::string> arguments{};
  // As in "NAME=value". Nothing else is passed on.
  std::vector<std::string> environment{};
  std::string input{};
  std::string directory{};
  // Its three streams are a terminal, on which `input` is typed. All output goes to `out`.
  bool terminal = false;
  // Runs in the child, just before the program.
  void (*prepare)() = nullptr;
};

struct Exit {
  // 128 plus the signal, if one ended it.
  int status = -1;
  std::string out{};
  std::string err{};
};

class Child {
 public:
  explicit Child(const Command& command);
  // Kills it if nobody waited.
  ~Child();
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;

  pid_t pid() const { return pid_; }
  void WaitForOutput(const std::string& text) const;
  Exit Wait();

 private:
  Scratch streams_;
  int terminal_ = -1;
  pid_t pid_ = 0;
};

inline Exit Execute(const Command& command) { return Child(command).Wait(); }

}  // namespace runsdk::test
