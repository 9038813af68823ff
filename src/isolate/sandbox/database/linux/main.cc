// runsdk-database: runs the SQL of one database, in the sandbox of a hardened task. It can open no
// file, and asks the host for each page. See capabilities/database/protocol.h.

#include <malloc.h>
#include <sys/time.h>

#include <charconv>
#include <csignal>
#include <cstdlib>
#include <ctime>
#include <optional>
#include <stdexcept>

#include "base/os/linux/descriptor_table.h"
#include "base/os/linux/proc_status.h"
#include "isolate/protocol.h"
#include "isolate/sandbox/database/connection.h"
#include "isolate/sandbox/database/host_file.h"
#include "isolate/sandbox/database/host_link.h"
#include "isolate/sandbox/database/sql_failure.h"
#include "isolate/sandbox/linux/sandbox.h"

namespace runsdk::internal::db {
namespace {

// Beside SQLite's heap, the program holds a request and a result, and malloc wastes some.
constexpr int64_t kMemoryFactor = 3;
constexpr int64_t kSpareBytes = int64_t{16} << 20;
constexpr size_t kMaxFailureBytes = 2000;

// The host kills a process whose SQL runs too long, but the host may itself be killed first.
// PR_SET_PDEATHSIG would not do, since it goes by the thread that started the program.
void WatchHost() {
  struct sigaction action{};
  action.sa_handler = [](int) { ExitIfHostIsGone(); };
  const itimerval each_second{.it_interval = {.tv_sec = 1, .tv_usec = 0},
                              .it_value = {.tv_sec = 1, .tv_usec = 0}};
  if (sigaction(SIGPROF, &action, nullptr) != 0 ||
      setitimer(ITIMER_PROF, &each_second, nullptr) != 0)
    throw std::runtime_error("cannot set a timer: " + ErrnoText());
}

void LockIn(int64_t memory_bytes) {
  // SQL's 'localtime' would otherwise open the machine's file of its time zone.
  setenv("TZ", "UTC0", 1);  // NOLINT(concurrency-mt-unsafe): there is one thread.
  tzset();
  // When memory runs out, the kernel is to kill this process before the application.
  WriteAll(OpenInProc("self/oom_score_adj", O_WRONLY).get(), "1000");
  WatchHost();
  sqlite3_hard_heap_limit64(memory_bytes);
  // It is never destroyed, because closing a descriptor is not allowed afterwards.
  static std::optional<Sandbox> sandbox;
  sandbox.emplace(Profile{.hardened = true});
  for (int number = 0; number < kHostSocket; ++number) close(number);
  CloseFrom(kHostSocket + 1, [] { return sandbox->highest_descriptor(); });
  sandbox->Enter();
  sandbox->LimitMemory((kMemoryFactor * memory_bytes) + kSpareBytes);
}

MessageWriter Answer(std::string_view request, HostFile& file,
                     std::optional<Connection>& connection) {
  MessageReader in(request);
  const auto header = in.Take<RunHeader>();
  const auto failure = [&](int32_t sqlite_code, std::string_view message) {
    const int32_t index = connection ? connection->index() : -1;
    file.Disconnect();
    connection.reset();
    MessageWriter out(Message::kFailure);
    out.Put(sqlite_code).Put(index).PutText(message.substr(0, kMaxFailureBytes));
    return out;
  };
  try {
    if (header.reopens != 0 || (connection && connection->has_written_temp())) connection.reset();
    file.Connect(header.page_count);
    if (!connection) connection.emplace();
    return connection->Run(header, in);
  } catch (const SqlFailure& error) {
    return failure(error.sqlite_code(), error.what());
  } catch (const std::bad_alloc&) {
    return failure(SQLITE_NOMEM, "");
  }
}

[[noreturn]] void Serve(HostFile& file) {
  static constexpr int64_t kTrimAfterBytes = int64_t{4} << 20;
  MessageWriter ready(Message::kReady);
  SendToHost(ready);
  std::optional<Connection> connection;
  for (;;) {
    {
      std::string request;
      if (ReceiveFromHost(request) != Message::kRun) _exit(kExitDone);
      MessageWriter answer = Answer(request, file, connection);
      SendToHost(answer);
    }
    if (sqlite3_memory_highwater(/*resetFlag=*/1) > kTrimAfterBytes) malloc_trim(0);
  }
}

}  // namespace
}  // namespace runsdk::internal::db

int main(int argc, char** argv) {
  using namespace runsdk::internal::db;
  try {
    if (argc != 3 || argv[1] != kProtocolFlag)
      throw std::runtime_error("it is from another version of runsdk than the library");
    const std::string_view limit = argv[2];
    int64_t memory_bytes = 0;
    std::from_chars(limit.begin(), limit.end(), memory_bytes);
    HostFile file;
    LockIn(memory_bytes);
    Serve(file);
  } catch (const std::exception& error) {
    SendToHost(MessageWriter(Message::kFailure).PutRaw(error.what()));
    _exit(1);
  }
}
