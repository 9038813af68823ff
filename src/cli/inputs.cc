#include "cli/inputs.h"

#include <pwd.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <charconv>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <map>
#include <memory>
#include <system_error>

namespace runsdk::cli {
namespace {

namespace fs = std::filesystem;

std::string Environment(const char* name) {
  const char* value = secure_getenv(name);
  return value == nullptr ? "" : value;
}

fs::path DefaultFolder() {
  fs::path state = Environment("XDG_STATE_HOME");
  if (!state.is_absolute()) state = fs::path(Environment("HOME")) / ".local/state";
  if (!state.is_absolute())
    throw Error(code::kInvalidOption, "HOME is not set; name a store with --store");
  std::error_code ignored;
  fs::create_directories(state, ignored);
  // If this fails, opening the store says why.
  mkdir((state / "runsdk").c_str(), 0700);
  return state / "runsdk/";
}

}  // namespace

std::string StorePath(const Flags& flags) {
  fs::path path = flags.store.empty() ? Environment("RUNSDK_STORE") : flags.store;
  if (path.string().find("://") != std::string::npos) return path;
  if (path.empty()) path = DefaultFolder();
  std::error_code ignored;
  if (!path.has_filename() || fs::is_directory(path, ignored)) path /= "runs.db";
  return fs::absolute(path);
}

Limits ParseLimits(const Flags& flags) {
  std::map<std::string, int64_t> given;
  for (const std::string& setting : flags.limits) {
    const size_t equals = setting.find('=');
    const char* end = setting.data() + setting.size();
    const auto read =
        std::from_chars(setting.data() + (equals + 1), end, given[setting.substr(0, equals)]);
    if (equals == std::string::npos || read.ec != std::errc() || read.ptr != end) {
      throw Error(code::kInvalidOption,
                  "--limit " + setting + ": expected a name and a whole number, as in cpu_ms=2000");
    }
  }
  try {
    return Value(given).As<Limits>();
  } catch (const ValueMismatch& mismatch) {
    throw Error(code::kInvalidOption, std::string("--limit ") + mismatch.what());
  }
}

Value ParseJson(const std::string& flag, const std::optional<std::string>& text) {
  if (!text) return {};
  try {
    return Value::Parse(DecodeText(*text).value_or(*text));
  } catch (const Error& error) {
    throw Error(error.code(), flag + ": " + error.what());
  }
}

std::string ReadScript(const std::string& file, const Limits& limits) {
  // UTF-16 can take two bytes for each one of UTF-8.
  const int64_t enough =
      (2 *
       std::clamp<int64_t>(limits.source_bytes.value_or(kDefaultLimits.source_bytes), 0, 1 << 30)) +
      4;
  const std::unique_ptr<FILE, int (*)(FILE*)> opened(
      file == "-" ? nullptr : std::fopen(file.c_str(), "rbe"), std::fclose);
  FILE* stream = file == "-" ? stdin : opened.get();
  std::string bytes;
  std::array<char, 65536> chunk{};
  while (stream != nullptr && std::ssize(bytes) < enough && std::feof(stream) == 0 &&
         std::ferror(stream) == 0) {
    bytes.append(chunk.data(), std::fread(chunk.data(), 1, chunk.size(), stream));
  }
  if (stream == nullptr || std::ferror(stream) != 0) {
    throw Error(code::kInvalidOption,
                "cannot read " + file + ": " + std::generic_category().message(errno));
  }
  return std::ssize(bytes) < enough ? DecodeText(bytes).value_or(bytes) : bytes;
}

std::string UserName() {
  passwd entry{};
  passwd* found = nullptr;
  std::array<char, 4096> space{};
  getpwuid_r(geteuid(), &entry, space.data(), space.size(), &found);
  return found != nullptr ? found->pw_name : "uid " + std::to_string(geteuid());
}

}  // namespace runsdk::cli
