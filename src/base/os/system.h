#pragma once

// Facts about the machine and this process that each operating system gives in its own way.

#include <string>

#include "runsdk/export.h"

namespace runsdk::internal {

// The value of an environment variable, or null. It is always null in a set-user-id program, whose
// environment comes from someone that it cannot trust.
RUNSDK_EXPORT const char* EnvironmentVariable(const char* name);

// The file of the certificate authorities that this machine trusts. OpenSSL and libcurl cannot find
// it themselves, because their default is a path on the machine that built them.
const char* SystemCertificateFile();

// The path of the library or program that holds this code.
std::string OwnBinaryPath();

}  // namespace runsdk::internal
