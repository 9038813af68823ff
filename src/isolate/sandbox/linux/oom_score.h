#pragma once

#include <sys/types.h>

#include <string>

#include "base/os/descriptor.h"

namespace runsdk::internal {

// Makes tasks the first processes that the kernel kills when memory runs out. A task can open no
// file, and an unprivileged host may not write to a task's files in /proc. So the zygote takes the
// highest score for the moment of a fork, and the task inherits it.
class OomScore {
 public:
  // It must be made while the zygote can still open files.
  OomScore();

  // As fork(2). Where the score cannot be set, the child has that of the application.
  pid_t ForkFirstVictim() const;

 private:
  Descriptor file_;
  std::string own_;
};

}  // namespace runsdk::internal
