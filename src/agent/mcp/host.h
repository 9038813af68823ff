#pragma once

#include <functional>
#include <stop_token>
#include <string>
#include <vector>

#include "runsdk/runtime.h"

namespace runsdk::agent {

// What the MCP server needs from the program that runs it. Any thread may call the methods.
class McpHost {
 public:
  // Waits for a browser to finish a login, and gives whether it did.
  using LoginWait = std::function<bool(const std::stop_token&)>;

  virtual ~McpHost() = default;

  virtual Runtime& runtime() = 0;
  // The options of every run. A run goes on only in a server whose `metadata` is the same.
  virtual RunOptions run_options() const = 0;
  // The labels that a script gives its conversation, before it runs.
  virtual std::vector<std::string> LabelsOf(const std::string& source) const = 0;
  // Whether requests are put to the client's user as dialogs, and that user's name.
  virtual bool has_dialogs() const = 0;
  virtual std::string user() const = 0;

  // Whether the functions include the tools of other MCP servers.
  virtual bool has_servers() const = 0;
  // Adds those tools to the runtime. It is called once, on a thread of its own.
  virtual void Connect(const std::stop_token& stop) = 0;
  // For the model: a line for each server whose tools are missing.
  virtual std::string Unavailable() const = 0;

  // Called around each `execute` and `resume`.
  virtual void BeforeRun() = 0;
  virtual void AfterRun() = 0;

  // The text of the dialog for a request of the script `source`.
  virtual std::string DialogText(const Request& request, const std::string& source) const = 0;
  // How a person decides a request without a dialog. Each line starts with a line feed.
  virtual std::string HowToDecide(const Request& request) const = 0;

  // Gives null if the browser cannot come back to this program.
  virtual LoginWait ListenForLogin(const Request& request) = 0;
  // Gives `decision` for each request of the run that waits for the same login.
  virtual std::vector<Decision> ForSameLogin(const Request& request, const Decision& decision) = 0;
};

}  // namespace runsdk::agent
