// confined PROGRAM [ARGUMENT...] runs it as on a kernel without namespaces, Landlock, pidfd and
// close_range, and if this is root, as nobody.

#include <grp.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstdio>

#include "support/without.h"

int main(int, char** argv) {
  using namespace runsdk::test;
  static constexpr uid_t kNobody = 65534;
  const bool is_unprivileged = geteuid() != 0 || (setgroups(0, nullptr) == 0 &&
                                                  setgid(kNobody) == 0 && setuid(kNobody) == 0);
  Without<SYS_unshare>();
  Without<kLandlockCreateRuleset>();
  WithoutRecentCalls();
  if (is_unprivileged && argv[1] != nullptr) execv(argv[1], argv + 1);
  std::perror("confined");
  return 2;
}
