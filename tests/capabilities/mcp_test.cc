// The protocol is tested against real servers and clients, in bindings/node/test/mcp-*.

#include "base/net/event_stream.h"
#include "capabilities/mcp/oauth_discovery.h"
#include "capabilities/mcp/tool.h"
#include "support/harness.h"

namespace runsdk::test {
namespace {

TEST(Mcp, ToolsAreThereWhileTheirServersAre) {
  const Scratch scratch;
  Runtime runtime({.keys = {TestKey()}});
  const std::string program =
      RUNSDK_SOURCE_DIR "/node_modules/@modelcontextprotocol/server-everything/dist/index.js";
  const size_t children = ChildrenOf(getpid()).size();
  {
    const McpServers servers(
        runtime, {.servers = {{.name = "all", .command = RUNSDK_NODE, .args = {program}}}});
    EXPECT_EQ(servers.status().at(0).state, McpStatus::State::kReady);
    const Outcome paused = runtime.Run("return all.echo({ message: 'hi' })").get();
    EXPECT_TRUE(
        Completes(runtime.Resume(CheckpointOf(paused), ApproveAll(paused)).get(), R"("Echo: hi")"));
  }
  EXPECT_EQ(runtime.Types().find("echo"), std::string::npos);
  EXPECT_EQ(ChildrenOf(getpid()).size(), children);
}

TEST(Mcp, OnlyTheServersOwnTimeOutEndsACall) {
  EXPECT_EQ(McpServer().timeout_ms, FunctionOptions().timeout_ms);
  const McpServer server{.name = "ci", .command = "x", .timeout_ms = int64_t{48} * 3600 * 1000};
  const auto tool = internal::mcp::Tool::Read(Value::Object({{"name", "build"}}), server);
  EXPECT_GT(tool.ToFunction(server).options.timeout_ms, server.timeout_ms);
}

TEST(McpConfig, ReadsAnEditorsFileAsItIs) {
  const Scratch scratch;
  const Config config = LoadConfig(scratch.Write(".vscode/mcp.json",
                                                 "\xEF\xBB\xBF// Ours\r\n"
                                                 R"({ "inputs": [], /* a, } */ "servers": {
        "docs": { "type": "http", "url": "https://example.com/mcp", "headers": { "X": "${NOT_SET:-a//b}" }, },
        "files": { "command": "npx", "args": ["${workspaceFolder}/\",]", 80,], "env": { "A": true }, "autoApprove": [] },
        "key": { "command": "x", "env": { "KEY": "${input:key}" } },
        "off": { "command": "x", "disabled": true },
        "old": { "type": "sse", "url": "https://example.com/sse" },
        "unset": { "command": "${env:NOT_SET}" } } })"));
  ASSERT_EQ(config.servers.size(), 5);
  EXPECT_EQ(config.servers[0].headers.at("X"), "a//b");
  const std::string folder = std::filesystem::canonical(scratch.path());
  EXPECT_EQ(Value(config.servers[1].args), Value::Array({folder + "/\",]", "80"}));
  EXPECT_EQ(config.servers[1].env.at("A"), "true");
  EXPECT_EQ(config.servers[1].cwd, folder);
  EXPECT_FALSE(config.servers[1].trusted);
  EXPECT_TRUE(Contains(config.servers[2].problem, "${input:key}"));
  EXPECT_TRUE(Contains(config.servers[3].problem, "HTTP+SSE"));
  EXPECT_TRUE(Contains(config.servers[4].problem, "NOT_SET is not set"));
}

TEST(McpConfig, TomlAddsToWhatItTakesFromAnEditor) {
  const Scratch scratch;
  scratch.Write("mcp.json", R"({"mcpServers": {"a": {"command": "x", "args": ["y"]}}})");
  const Config config = LoadConfig(scratch.Write(
      "runsdk.toml", "mcp_from = 'mcp.json'\n[mcp.a]\ntrusted = true\n[mcp.b]\ncommand = 'z'"));
  EXPECT_EQ(config.sources.size(), 2);
  EXPECT_TRUE(config.servers.at(0).trusted);
  EXPECT_EQ(config.servers.at(0).args.size(), 1);
  EXPECT_TRUE(config.servers.at(1).inherit_env.empty());
}

TEST(McpConfig, KeepsTheScopesOfEachEditor) {
  const Scratch scratch;
  const Config config = LoadConfig(scratch.Write("mcp.json", R"({"mcpServers": {
      "a": {"url": "https://example.com", "oauth": {"scopes": ["read", "list"]}},
      "b": {"url": "https://example.com", "oauth": {"scopes": "read list"}},
      "c": {"url": "https://example.com", "auth": {"CLIENT_ID": "me", "scopes": ["read", "list"]}},
      "d": {"url": "https://example.com", "oauthScopes": ["read", "list"], "oauth": {}}}})"));
  ASSERT_EQ(config.servers.size(), 4);
  for (const McpServer& server : config.servers)
    EXPECT_EQ(Value(server.oauth.scopes), Value::Array({"read", "list"})) << server.name;
  EXPECT_EQ(config.servers[2].oauth.client_id, "me");
}

TEST(McpConfig, NamesEachMistake) {
  const Scratch scratch;
  for (const auto& [name, text, problem] : std::vector<std::array<const char*, 3>>{
           {"a.toml", "[mcp.a]\ncommand = 'x'\ntrust = true",
            "line 3: mcp.a.trust: there is no such key"},
           {"a.toml", "[mcp.a]\nargs = []", "line 1: mcp.a: it needs a `command` or a `url`"},
           {"a.toml", "[mcp.a]\ncommand = 'x'\nargs = '-y z'",
            "line 3: mcp.a.args: expected an array"},
           {"a.toml", "mcp_from = 'none.json'", "cannot read"},
           {"a.toml", "", "it is empty"},
           {"a.json", "{\n\"mcpServers\": {}\n\"b\": 1}", "a.json, line 3"},
           {"a.json", R"({"servers": {"a": {}, "a": {}}})", "the key \"a\" is given twice"},
           {"a.json", "{}\n/* ", "line 2: this comment is never closed"},
           {"a.json", "{}", "no `mcpServers`"},
           {"a.json", "[]", "expected an object"}}) {
    const std::string path = scratch.Write(name, text);
    EXPECT_TRUE(Throws([&] { LoadConfig(path); }, code::kInvalidConfig, problem));
  }
}

TEST(PlainJson, NothingInItIsATag) {
  const std::string text = R"({"a":[{"$runsdk":"bigint","value":"1"}],"b":12345678901234567890})";
  EXPECT_EQ(ParsePlainJson(text)["a"][0].kind(), Value::Kind::kObject);
  EXPECT_EQ(ParsePlainJson(text)["b"].As<uint64_t>(), 12345678901234567890U);
  EXPECT_EQ(PlainJson(ParsePlainJson(text)), text);
  EXPECT_EQ(ParsePlainJson(R"({"\u0024runsdk":"undefined"})").kind(), Value::Kind::kObject);
  EXPECT_EQ(PlainJson(ParsePlainJson(R"({"a": 1, "a": 2})")), R"({"a":1})");
  EXPECT_EQ(ParsePlainJson("\"\\ud83d\\ude00 \\ud83d \\\\ud83d \xff\""),
            "😀 \uFFFD \\ud83d \uFFFD");
  EXPECT_TRUE(
      Throws([] { ParsePlainJson(std::string(100'000, '[')); }, code::kInvalidValue, "too deeply"));
}

TEST(EventStream, ReadsTheSameWhereverItsBytesAreCut) {
  const std::string bytes =
      ": hello\r\nid: 7\rretry: 50\ndata: a\r\ndata:b\r\n\r\nid: 8\ndata: cut";
  for (size_t cut = 0; cut <= bytes.size(); ++cut) {
    internal::EventStream stream;
    std::string events;
    for (const std::string& part : {bytes.substr(0, cut), bytes.substr(cut)})
      stream.Feed(part, [&](const std::string& data) { events += data + "|"; });
    EXPECT_EQ(events + stream.last_id(), "a\nb\n|7");
    EXPECT_EQ(stream.retry_ms(), 50);
  }
}

TEST(Oauth, FindsAParameterOfAChallenge) {
  const std::string challenge =
      R"(Bearer error_description="no \"scope=x\"", Scope="a b",realm=r, end=)";
  EXPECT_EQ(internal::mcp::ChallengeParameter(challenge, "scope"), "a b");
  EXPECT_EQ(internal::mcp::ChallengeParameter(challenge, "realm"), "r");
  EXPECT_EQ(internal::mcp::ChallengeParameter(challenge, "error"), "");
}

}  // namespace
}  // namespace runsdk::test
