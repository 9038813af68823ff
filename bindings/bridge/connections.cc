#include "bridge/connections.h"

#include <algorithm>
#include <utility>

#include "bridge/fields.h"

namespace runsdk::bridge {

void Connections::Connect(const Value& options, Callback<Value> done) {
  McpOptions wanted{.stop = closing_.get_token()};
  std::optional<std::string> config;
  Fields fields(options, "options");
  const Value servers = fields.GetUnlessNull("servers");
  fields.Read("config", config).ReadAll(wanted).End();
  if (!config && servers.is_undefined())
    throw Error(code::kInvalidOption, "give `servers`, or the path of a `config`");
  if (config) wanted.servers = LoadConfig(*config).servers;
  if (!servers.is_undefined())
    std::ranges::move(ReadMcpServers(servers), std::back_inserter(wanted.servers));
  Start(
      [this, wanted] {
        std::list<McpServers> connected;
        const Value status = connected.emplace_back(runtime_, wanted).status();
        const std::scoped_lock lock(mutex_);
        servers_.splice(servers_.end(), connected);
        return status;
      },
      std::move(done));
}

void Connections::FinishLogin(const std::string& redirected_to, Callback<Value> done) {
  Start([=, this] { return FinishMcpLogin(runtime_, redirected_to, closing_.get_token()); },
        std::move(done));
}

Value Connections::Status() {
  std::vector<McpStatus> all;
  const std::scoped_lock lock(mutex_);
  for (const McpServers& some : servers_) std::ranges::move(some.status(), std::back_inserter(all));
  return all;
}

void Connections::Start(std::function<Value()> work, Callback<Value> done) {
  const std::scoped_lock lock(mutex_);
  if (closing_.stop_requested()) throw Error(code::kRuntimeClosed, "the runtime is closed");
  std::erase_if(jobs_, [](const std::future<void>& job) {
    return job.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
  });
  jobs_.push_back(std::async(std::launch::async, [work = std::move(work), done = std::move(done)] {
    done(Result<Value>::Of(work));
  }));
}

void Connections::Close() {
  closing_.request_stop();
  const auto take = [&](auto& list) {
    const std::scoped_lock lock(mutex_);
    return std::exchange(list, {});
  };
  take(jobs_).clear();
  take(servers_).clear();
}

}  // namespace runsdk::bridge
