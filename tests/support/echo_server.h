#pragma once

#include <string>

#include "support/processes.h"

namespace runsdk::test {

// A server on loopback that answers as in "GET /a on connection 1 as Bearer x".
class EchoServer {
 public:
  EchoServer() { child_.WaitForOutput("listening"); }

  std::string port() const { return ReadFile(scratch_ / "port"); }

 private:
  Scratch scratch_;
  Child child_{{.arguments = {RUNSDK_NODE, RUNSDK_SOURCE_DIR "/tests/support/echo-server.js",
                              scratch_ / "port"}}};
};

}  // namespace runsdk::test
