#include "bridge/capabilities.h"

#include <algorithm>

#include "bridge/fields.h"

namespace runsdk::bridge {
namespace {

class HookedBackend final : public FileBackend {
 public:
  HookedBackend(Steps& steps, const std::string& mount)
      : steps_(steps), name_("files " + mount + " ") {}

  std::optional<FileInfo> Stat(Call& call, const std::string& path) override {
    const Value found = steps_.CallHook(call, name_ + "stat", Value::Array({path}));
    if (found.kind() <= Value::Kind::kNull || found == false) return std::nullopt;
    return ReadOptions<FileInfo>(found, "what stat gave");
  }

  std::vector<std::string> List(Call& call, const std::string& folder) override {
    return steps_.CallHook(call, name_ + "list", Value::Array({folder}))
        .As<std::vector<std::string>>();
  }

  std::string Read(Call& call, const std::string& path, int64_t offset, int64_t length) override {
    const auto bytes =
        steps_.CallHook(call, name_ + "read", Value::Array({path, offset, length})).As<Bytes>();
    return {reinterpret_cast<const char*>(bytes.data()),
            std::min(bytes.size(), static_cast<size_t>(length))};
  }

  void Write(Call& call, const std::string& path, std::string_view bytes) override {
    const Value data = ValueWriter().Binary(std::as_bytes(std::span(bytes))).Finish();
    steps_.CallHook(call, name_ + "write", Value::Array({path, data}));
  }

  void Remove(Call& call, const std::string& path) override {
    steps_.CallHook(call, name_ + "remove", Value::Array({path}));
  }

 private:
  Steps& steps_;
  std::string name_;
};

FunctionSet ReadFiles(const Value& object, Steps& steps) {
  FilesOptions options = ReadFilesOptions(object["files"]);
  const auto hooks = object["hooks"].As<std::vector<std::string>>();
  for (Mount& mount : options.mounts) {
    if (std::ranges::count(hooks, mount.name) > 0)
      mount.backend = std::make_shared<HookedBackend>(steps, mount.name);
  }
  return Files(options);
}

Token TokenOf(const Value& said) {
  if (said.kind() == Value::Kind::kString) return {.value = said.As<std::string>()};
  return ReadOptions<Token>(said, "what the callback of a credential gave");
}

TokenCallback TokenHook(Steps& steps, std::string hook) {
  return [&steps, hook = std::move(hook)](Call& call, const std::string& rejected) {
    const Value args = Value::Array({rejected.empty() ? Value() : Value(rejected)});
    return TokenOf(steps.CallHook(call, hook, args));
  };
}

FunctionSet ReadHttp(const Value& object, Steps& steps) {
  HttpOptions options = ReadHttpOptions(object["http"]);
  for (const size_t place : object["hooks"].As<std::vector<size_t>>()) {
    options.endpoints.at(place).credential.value().callback =
        TokenHook(steps, "fetch " + std::to_string(place));
  }
  return Http(options);
}

FunctionSet ReadOpenApi(const Value& object, Steps& steps) {
  const auto name = object["namespace"].As<std::string>();
  return steps.apis().Get(object["id"].As<std::string>() + " " + name, [&] {
    OpenApiOptions options = ReadOpenApiOptions(name, object["openapi"]);
    if (const std::string hook = TextIn(object, "hook"); !hook.empty())
      options.credential.value().callback = TokenHook(steps, hook);
    const OpenApiFunctions api = OpenApi(options);
    steps.Warn(api.problems);
    return FunctionSet().Add(api);
  });
}

}  // namespace

std::optional<FunctionSet> ReadCapability(const Value& object, Steps& steps) {
  if (!object["name"].is_undefined()) return std::nullopt;
  if (!object["files"].is_undefined()) return ReadFiles(object, steps);
  if (!object["openapi"].is_undefined()) return ReadOpenApi(object, steps);
  if (!object["database"].is_undefined()) return Database(ReadDatabaseOptions(object["database"]));
  return object["http"].is_undefined() ? Kv(ReadKvOptions(object["kv"])) : ReadHttp(object, steps);
}

}  // namespace runsdk::bridge
