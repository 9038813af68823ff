#include "cli/inputs.h"

#include <fcntl.h>
#include <pwd.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <charconv>
#include <filesystem>
#include <map>
#include <sstream>
#include <system_error>

#include "base/os/descriptor.h"
#include "base/os/system.h"

namespace runsdk::cli {
namespace {

namespace fs = std::filesystem;

std::string Environment(const char* name) {
  const char* value = internal::EnvironmentVariable(name);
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

bool IsUrl(const std::string& store) { return store.find("://") != std::string::npos; }

bool AsksForMigration(const Error& error) {
  return error.code() == code::kInvalidStore &&
         std::string_view(error.what()).find("has yet to be migrated") != std::string_view::npos;
}

// One to a line, the newest first.
std::vector<Key> ReadKeys(const std::string& path) {
  std::vector<Key> keys;
  if (path.empty()) return keys;
  // The message of a file that is missing would show it.
  if (Result<Key>::Of([&] { return Key::FromHex(path.substr(0, 64)); }).ok())
    throw Error(code::kInvalidOption, "--keys takes the path of a file with keys, not a key");
  std::string text = ReadScript(path, {.source_bytes = 65536});
  std::ranges::replace(text, '\r', '\n');
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);) {
    line.resize(std::min(line.size(), line.find('#')));
    if (line.find_first_not_of(" \t") == std::string::npos) continue;
    try {
      keys.push_back(Key::FromHex(line));
    } catch (const Error& error) {
      throw Error(error.code(), path + ", key " + std::to_string(keys.size() + 1) + ": " +
                                    error.what() + ", each on a line of its own");
    }
  }
  if (keys.empty()) throw Error(code::kInvalidOption, path + " has no key");
  return keys;
}

}  // namespace

RuntimeOptions OptionsFor(const Flags& flags) {
  // Short, since a person waits this long for a run whose process was killed.
  static constexpr int64_t kLeaseMs = 5000;
  RuntimeOptions options{.packages = flags.packages,
                         .packages_from = flags.packages_from,
                         .store = StorePath(flags),
                         .keys = ReadKeys(KeysPath(flags)),
                         .lease_ms = kLeaseMs,
                         .application = kApplication,
                         .pool = {.standby_tasks = 0, .hardened = flags.hardened}};
  if (options.keys.empty() && options.store.starts_with("postgres") && IsUrl(options.store))
    throw Error(code::kInvalidOption,
                "a store in PostgreSQL needs its keys: give --keys FILE, or set RUNSDK_KEYS_FILE");
  return options;
}

std::string StorePath(const Flags& flags) {
  fs::path path = flags.store.empty() ? Environment("RUNSDK_STORE") : flags.store;
  if (IsUrl(path) || path == ":memory:") return path;
  if (path.empty()) path = DefaultFolder();
  std::error_code ignored;
  if (!path.has_filename() || fs::is_directory(path, ignored)) path /= "runs.db";
  return fs::absolute(path);
}

std::string KeysPath(const Flags& flags) {
  return flags.keys.empty() ? Environment("RUNSDK_KEYS_FILE") : flags.keys;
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
  const internal::Descriptor opened(file == "-" ? -1 : open(file.c_str(), O_RDONLY | O_CLOEXEC));
  const int source = file == "-" ? STDIN_FILENO : opened.get();
  std::string bytes;
  if (source < 0 || !internal::ReadAll(source, static_cast<size_t>(enough), bytes))
    throw Error(code::kInvalidOption, "cannot read " + file + ": " + internal::ErrnoText());
  if (std::ssize(bytes) >= enough) return bytes;
  const std::optional<std::string> text = DecodeText(bytes);
  // Other bad bytes are left for the parser, whose error names their line.
  if (!text && bytes.find('\0') < 2)
    throw Error(code::kInvalidOption,
                file + " is not text in UTF-8, or in UTF-16 with a byte order mark");
  return text.value_or(bytes);
}

int64_t ParseDuration(const std::string& flag, const std::string& text) {
  const std::map<std::string, int64_t> units{
      {"s", 1000}, {"m", 60'000}, {"h", 3'600'000}, {"d", 86'400'000}};
  int32_t count = 0;
  const auto read = std::from_chars(text.data(), text.data() + text.size(), count);
  if (read.ec != std::errc() || count < 0 || count > 4'000'000 || !units.contains(read.ptr))
    throw Error(code::kInvalidOption,
                flag + " " + text + ": expected a time such as 30s, 15m, 24h or 7d");
  return count * units.at(read.ptr);
}

std::optional<GrantTerms> ParseGrant(const Flags& flags) {
  if (!flags.grant) return std::nullopt;
  GrantTerms terms{.args = ParseJson("--grant-args", flags.grant_args),
                   .max_calls = *flags.grant,
                   .per = Value(flags.grant_per).As<GrantTerms::Per>()};
  if (!flags.grant_for.empty()) terms.expires_in_ms = ParseDuration("--grant-for", flags.grant_for);
  return terms;
}

std::string TokenOrFile(const std::string& given) {
  if (given.find_first_not_of("0123456789abcdefABCDEF:") == std::string::npos) return given;
  const std::string text = ReadScript(given, {.source_bytes = 1024});
  if (text.empty()) throw Error(code::kInvalidOption, given + " is empty");
  return text;
}

Runtime Open(const Flags& flags, bool migrate) {
  RuntimeOptions options = OptionsFor(flags);
  options.migrate = migrate;
  return Runtime(std::move(options));
}

Runtime OpenAndMigrate(const Flags& flags) {
  try {
    return OpenExisting(flags);
  } catch (const Error& error) {
    if (!AsksForMigration(error)) throw;
    return Open(flags);
  }
}

Runtime OpenToInspect(const Flags& flags, const std::string& application) {
  RuntimeOptions options = OptionsFor(flags);
  std::error_code ignored;
  options.migrate = flags.store.empty() || IsUrl(flags.store) || fs::exists(flags.store, ignored);
  options.application = application;
  return Runtime(std::move(options));
}

Runtime OpenWithoutStore(const Flags& flags) {
  return Runtime({.packages = flags.packages,
                  .packages_from = flags.packages_from,
                  .pool = {.standby_tasks = 0, .hardened = flags.hardened}});
}

Runtime OpenForMcp(const Flags& flags) {
  RuntimeOptions options = OptionsFor(flags);
  options.application = kMcpApplication;
  options.pool.standby_tasks = 1;
  return Runtime(std::move(options));
}

std::string UserName() {
  passwd entry{};
  passwd* found = nullptr;
  std::array<char, 4096> space{};
  getpwuid_r(geteuid(), &entry, space.data(), space.size(), &found);
  return found != nullptr ? found->pw_name : "uid " + std::to_string(geteuid());
}

}  // namespace runsdk::cli
