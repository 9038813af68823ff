#!/bin/sh
# Fails if the product names a header, call or flag of Linux outside a folder named linux. All other
# code keeps to POSIX and to the headers of src/base/os.
set -eu
cd "$(dirname "$0")/.."

headers='<(linux/.*|sys/(epoll|eventfd|inotify|prctl|random|sendfile|signalfd|syscall|timerfd)\.h|link\.h|seccomp\.h)>'
calls='\b(accept4|clone3|close_range|dladdr1|dup3|epoll_\w+|eventfd\w*|fallocate|getrandom|madvise|memfd_create|mremap|pidfd_\w+|pipe2|ppoll|prctl|prlimit|renameat2|sched_[gs]etaffinity|secure_getenv|signalfd|statx|syscall|timerfd_\w+|unshare)\('
flags='\b(F_OFD_\w+|MSG_CMSG_CLOEXEC|MSG_NOSIGNAL|O_PATH|O_TMPFILE|RUSAGE_THREAD|SOCK_CLOEXEC|SOCK_NONBLOCK|SO_PEERCRED)\b|"/(proc|sys)/'

if grep -rnE --include='*.cc' --include='*.h' --exclude-dir=linux "$headers|$calls|$flags" include src bindings; then
  echo "These lines are for Linux alone. Put them behind a header of src/base/os." >&2
  exit 1
fi
