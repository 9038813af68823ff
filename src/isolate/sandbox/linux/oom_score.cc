#include "isolate/sandbox/linux/oom_score.h"

#include "base/os/linux/proc_status.h"

namespace runsdk::internal {

OomScore::OomScore() : file_(OpenInProc("self/oom_score_adj", O_RDWR)), own_(ReadAnew(file_)) {}

pid_t OomScore::ForkFirstVictim() const {
  const bool raised = !own_.empty() && WriteAll(file_.get(), "1000");
  const pid_t pid = fork();
  const int error = errno;
  if (raised && pid != 0) WriteAll(file_.get(), own_);
  errno = error;
  return pid;
}

}  // namespace runsdk::internal
