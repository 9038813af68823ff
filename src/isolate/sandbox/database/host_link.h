#pragma once

// The program's one socket. Each function ends the program if the host has gone.

#include <string>

#include "capabilities/database/protocol.h"

namespace runsdk::internal::db {

void SendToHost(MessageWriter& message);
// Waits for the next message, puts its body in `body`, and returns its kind.
Message ReceiveFromHost(std::string& body);
// It does not wait, and a signal handler may call it.
void ExitIfHostIsGone();

}  // namespace runsdk::internal::db
