#include "fuzz/targets.h"

#include <stdexcept>

#include "base/net/event_stream.h"
#include "base/net/url.h"
#include "base/text/encoding.h"
#include "base/text/utf8.h"
#include "base/value/document.h"
#include "base/value/sketch.h"
#include "capabilities/fetch/echoes.h"
#include "capabilities/fetch/graphql.h"
#include "capabilities/mcp/message_router.h"
#include "capabilities/mcp/tool.h"
#include "capabilities/openapi/arguments.h"
#include "capabilities/openapi/reader.h"
#include "capabilities/openapi/request.h"
#include "checkpoint/continuation.h"
#include "hostfns/declarations.h"
#include "hostfns/schema_types.h"
#include "isolate/turn_reader.h"
#include "runsdk/runsdk.h"

namespace runsdk::test {
namespace {

void Holds(bool holds, const char* what) {
  if (!holds) throw std::logic_error(what);
}

// Gives nothing if it is refused.
template <class Read>
auto Tried(const Read& read) -> std::optional<decltype(read())> {
  try {
    return read();
  } catch (const Error&) {
    return std::nullopt;
  }
}

void CheckValue(const Value& value) {
  Holds(Value::Parse(std::string(value.text())) == value, "the text of a value is another value");
  Holds(internal::IsUtf8(internal::Sketch(value, 200)), "a sketch is not UTF-8");
}

// Shared parts can make a short text stand for a great deal, so `budget` bounds it.
void WalkValue(const Value& value, int& budget) {
  if (--budget < 0) throw Error(code::kSizeLimit, "enough");
  CheckValue(value);
  Tried([&] { return value.As<Bytes>(); });
  Tried([&] { return value.As<Time>(); });
  Tried([&] { return value.As<int64_t>(); });
  Tried([&] { return value.As<std::string>(); });
  const Value::Kind kind = value.kind();
  if (kind == Value::Kind::kObject || kind == Value::Kind::kError)
    value.ForEachMember([&](std::string_view, const Value& member) { WalkValue(member, budget); });
  if (kind == Value::Kind::kArray || kind == Value::Kind::kSet || kind == Value::Kind::kMap)
    value.ForEachElement([&](const Value& element) { WalkValue(element, budget); });
}

void FuzzValue(std::string_view bytes) {
  if (const auto plain = Tried([&] { return ParsePlainJson(bytes); })) CheckValue(*plain);
  const auto value = Tried([&] { return Value::Parse(std::string(bytes)); });
  if (!value) return;
  CheckValue(*value);
  int budget = 200;
  Tried([&] { return WalkValue(*value, budget), true; });
}

// What it has made of them, when they come in pieces of that size.
std::string ReadFrames(std::string_view bytes, size_t piece, const ResolvedLimits& limits) {
  using internal::TurnReader;
  TurnReader reader(limits, 2, /*is_shared=*/bytes.size() % 2 == 1);
  for (int turn = 0; turn < 3; ++turn) reader.ExpectTurn();
  std::string seen;
  for (; !bytes.empty(); bytes.remove_prefix(std::min(piece, bytes.size()))) {
    reader.Feed(bytes.substr(0, piece));
    for (TurnReader::Item item = reader.Next(); item.index() != 0; item = reader.Next()) {
      if (std::holds_alternative<Failure>(item)) return seen + "refused";
      if (const auto* logged = std::get_if<TurnReader::Logged>(&item))
        seen += Value(logged->log.text).text();
      const auto* report = std::get_if<internal::TurnReport>(&item);
      if (report == nullptr) continue;
      for (const auto& call : report->calls)
        Holds(call.function < 2 && call.args.kind() == Value::Kind::kArray, "a call is not sound");
      seen += Value(*report).text();
    }
  }
  return seen;
}

void FuzzFrames(std::string_view bytes) {
  ResolvedLimits tight = kDefaultLimits;
  tight.value_bytes = tight.log_bytes = 64;
  tight.value_depth = tight.calls = 3;
  for (const ResolvedLimits& limits : {kDefaultLimits, tight}) {
    Holds(ReadFrames(bytes, 7, limits) == ReadFrames(bytes, bytes.size(), limits),
          "frames depend on how they are cut");
  }
}

void FuzzJournal(std::string_view bytes) {
  const auto journal = Tried([&] { return internal::Journal::Parse(std::string(bytes), 0); });
  if (!journal) return;
  Tried([&] { return journal->ToOutcome().ToValue(); });
  Tried([&] { return journal->Fork(1, "run_fork", 0).ToOutcome().ToValue(); });
}

// As they are, and sealed as one with the key would.
void FuzzContinuation(std::string_view bytes) {
  Key key;
  key.bytes.fill(std::byte{1});
  const internal::Keyring keys({key});
  std::string sealed = "runsdk1.";
  internal::AppendBase64(sealed, keys.Seal("continuation", bytes), internal::Base64::kUrl);
  for (const std::string_view token : {bytes, std::string_view(sealed)})
    Tried([&] { return internal::OpenContinuation(keys, token, 0).size(); });
}

void FuzzPolicy(std::string_view bytes) {
  const auto policy = Tried([&] { return Policy::Parse(bytes); });
  if (!policy) return;
  const PolicyCall call{
      .function = "pay.send",
      .arguments = Value::Parse(R"({"amount":5,"to":"a/b.csv","order":{"items":[1]}})"),
      .principal = "ada"};
  Holds(Policy::FromData(policy->data()).Judge(call).kind == policy->Judge(call).kind,
        "its data is another policy");
  policy->Explain(call).ToValue();
}

void FuzzConfig(std::string_view bytes) {
  if (const auto toml = Tried([&] { return internal::ParseToml(bytes, "toml"); }))
    CheckValue(toml->data);
  if (const auto json =
          Tried([&] { return internal::ParseLooseJson(bytes, "json", code::kInvalidConfig); }))
    CheckValue(json->data);
}

void TakeMcpMessage(internal::mcp::MessageRouter& router, const std::string& text) {
  namespace mcp = internal::mcp;
  const auto message = Tried([&] { return ParsePlainJson(text); });
  if (!message || message->kind() != Value::Kind::kObject) return;
  for (const Value& reply : router.Deliver(*message, 0)) CheckValue(reply);
  Tried([&] { return mcp::ResultForScript(*message, "server.tool", &kDefaultLimits); });
  const McpServer server{};
  const auto tool = Tried([&] { return mcp::Tool::Read(MemberOf(*message, "result"), server); });
  if (!tool) return;
  Tried([&] { return tool->ToFunction(server); });
  const Value schema = MemberOf(tool->definition, "inputSchema");
  Tried([&] {
    return mcp::CheckOutline(MemberOf(*message, "params"), schema),
           tool->HeadersFor(MemberOf(*message, "params"));
  });
  internal::SchemaTypes types;
  const std::string declared = types.TypeOf(schema);
  Holds(internal::IsUtf8(declared + types.Definitions()), "a declaration is not UTF-8");
}

void FuzzMcp(std::string_view bytes) {
  internal::mcp::MessageRouter router([] {});
  router.Open(1, "ada");
  router.Open(2, "bob");
  internal::EventStream().Feed(bytes,
                               [&](const std::string& data) { TakeMcpMessage(router, data); });
  router.Close(1);
}

void FuzzHttp(std::string_view bytes) {
  const std::string text(bytes);
  if (const auto url = internal::IsUtf8(bytes)
                           ? Tried([&] { return internal::Url::Normalize(bytes); })
                           : std::nullopt)
    Holds(internal::Url::Normalize(url->text()).text() == url->text(),
          "a URL that was judged is not the one that is sent");
  internal::ParseForm(bytes);
  internal::IsGraphqlQuery({.method = "POST",
                            .headers = {{"content-type", "application/json"}},
                            .body = Value(VisibleText(text))});
  std::string echoed = text + "secret-token";
  internal::Echoes({"secret-token"}).Scrub(echoed);
  Holds(echoed.find("secret-token") == std::string::npos, "a token was not scrubbed");
}

// The input is a spec. Its member `x-input` is given to each of its operations.
void FuzzOpenApi(std::string_view bytes) {
  namespace openapi = internal::openapi;
  // With a line break, it is never taken for a path.
  const OpenApiOptions options{
      .name = "api", .spec = std::string(bytes) + "\n", .url = "https://api.example/v1"};
  if (const auto yaml =
          Tried([&] { return internal::ParseYaml(bytes, "yaml", code::kInvalidOption); }))
    CheckValue(yaml->data);
  const auto functions = Tried([&] { return OpenApi(options); });
  if (!functions) return;
  Holds(internal::IsUtf8(internal::Declarations(*functions)), "a declaration is not UTF-8");
  openapi::Spec spec(options.spec);
  openapi::OperationReader reader(spec, options, std::nullopt);
  std::vector<std::string> problems;
  for (const openapi::Listed& listed : openapi::ListOperations(spec, options, problems)) {
    const auto request = Tried([&] {
      const openapi::Described read = reader.Read(listed);
      const Value schema = reader.requests().Standalone(read.input);
      return openapi::RequestFor(
          read.operation,
          openapi::CheckedInput(read.operation, schema, Value::Array({spec["x-input"]})));
    });
    Holds(!request || request->url.text().starts_with(options.url + "/"), "a request left its API");
  }
}

void FuzzText(std::string_view bytes) {
  if (const auto text = DecodeText(bytes))
    Holds(internal::IsUtf8(*text), "decoded text is not UTF-8");
  Holds(VisibleText(VisibleText(bytes)) == VisibleText(bytes), "visible text has hidden parts");
  const size_t half = bytes.size() / 2;
  Holds(internal::IsUtf8(
            Patch("file", std::string(bytes.substr(0, half)), std::string(bytes.substr(half)))),
        "a patch is not UTF-8");
}

}  // namespace

const std::map<std::string, FuzzTarget>& FuzzTargets() {
  static const std::map<std::string, FuzzTarget> kTargets{
      {"config", FuzzConfig},   {"continuation", FuzzContinuation},
      {"frames", FuzzFrames},   {"http", FuzzHttp},
      {"journal", FuzzJournal}, {"mcp", FuzzMcp},
      {"openapi", FuzzOpenApi}, {"policy", FuzzPolicy},
      {"text", FuzzText},       {"value", FuzzValue}};
  return kTargets;
}

}  // namespace runsdk::test
