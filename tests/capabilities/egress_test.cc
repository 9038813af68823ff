// The rules of fetch as pure functions. Nothing here opens a socket.

#include "capabilities/fetch/egress.h"

#include "base/text/encoding.h"
#include "capabilities/fetch/echoes.h"
#include "capabilities/fetch/graphql.h"
#include "support/harness.h"
#include "support/property.h"

namespace runsdk::test {
namespace {

using internal::FetchRequest;
using internal::Url;

FetchRequest RequestTo(const std::string& method, const std::string& url,
                       const internal::Headers& headers = {}, const Value& body = {}) {
  return FetchRequest::Read(Value::Array(
      {Value::Object({{"method", method}, {"url", url}, {"headers", headers}, {"body", body}})}));
}

// Each line is a verdict, an effect, a method and a URL.
void CheckRulings(const std::vector<Endpoint>& endpoints, const std::vector<std::string>& lines) {
  const internal::Egress egress(endpoints);
  for (const std::string& line : lines) {
    std::istringstream words(line);
    std::array<std::string, 4> word;
    words >> word[0] >> word[1] >> word[2] >> word[3];
    const internal::Ruling ruling = egress.Judge(RequestTo(word[2], word[3]));
    EXPECT_EQ(NameOf(ruling.verdict.kind), word[0]) << line;
    EXPECT_EQ(NameOf(ruling.effect), word[1]) << line;
  }
}

TEST(Egress, AUrlHasOneSpelling) {
  for (const auto& [given, normal] : std::vector<std::pair<std::string, std::string>>{
           {"HTTPS://API.Example.COM:443", "https://api.example.com/"},
           {" https://example.com./a/./b/../c#part\n", "https://example.com/a/c"},
           {"https://example.com/a/%2e%2E/%61%2f", "https://example.com/a%2F"},
           {"https://example.com/a b/é?q=a b&r=%7e%",
            "https://example.com/a%20b/%C3%A9?q=a%20b&r=~%25"},
           {"http://0x7f.1:080/", "http://127.0.0.1/"},
           {"http://2130706433/", "http://127.0.0.1/"},
           {"http://[0:0:0:0:0:0:0:1]:81", "http://[::1]:81/"},
           {"https://example.com#@other.example/", "https://example.com/"}}) {
    EXPECT_EQ(Url::Normalize(given).text(), normal);
  }
  for (const char* url :
       {"file:///etc/hostname", "ftp://example.com/", "data:,x", "example.com/a", "https://",
        "https://example.com@other.example/", "https://a:b@example.com/",
        "https://example.com\\@other.example/", "https://example.com/a\\..\\b",
        "https://example.com/a\r\nb: c", "https://exämple.com/", "https://example.com:99999/"}) {
    EXPECT_THROW(Url::Normalize(url), ValueMismatch) << url;
  }
}

TEST(Egress, WhatIsJudgedParsesToItself) {
  const std::vector<std::string> pieces{"/", "//", ".", "..", "%2e", "%2F",  "%25", "%",
                                        "a", "B",  "?", "#",  "@",   ":",    ":80", ";",
                                        " ", "[",  "]", "é",  "1",   "0x7f", "%40"};
  CheckProperty(3000, [&] {
    std::string text = "http://";
    for (const std::string& piece : *rc::gen::scale(
             0.15, rc::gen::container<std::vector<std::string>>(rc::gen::elementOf(pieces))))
      text += piece;
    auto url = Result<Url>::Of([&] { return Url::Normalize(text); });
    if (!url.ok()) return;
    const std::string normal = url.value().text();
    RC_ASSERT(Url::Normalize(normal).text() == normal);
    RC_ASSERT(Url::Parse(normal).value().text() == normal);
  });
}

TEST(Egress, NothingIsReachableThatNoEndpointNames) {
  CheckRulings({{.url = "https://api.example.com/v1"}, {.url = "http://*.cdn.example:8080/"}},
               {"allow read GET https://api.example.com/v1",
                "allow read HEAD https://api.example.com/v1/a?b=/../c",
                "allow read GET https://api.example.com/v1/group%2Fproject",
                "deny read GET https://api.example.com/v10",
                "deny read GET https://api.example.com/",
                "deny read GET http://api.example.com/v1",
                "deny read GET https://api.example.com:8443/v1",
                "deny read GET https://api.example.com.other.example/v1",
                "deny read GET https://x.api.example.com/v1",
                "deny read GET https://api.example.com/v1/../admin",
                "deny read GET https://api.example.com/v1/%2e%2e/admin",
                "deny read GET https://api.example.com/v1/..%2fadmin",
                "deny read GET https://api.example.com/v1/%252e%252e/admin",
                "deny read GET https://api.example.com/v1/..;/admin",
                "deny read GET https://api.example.com/v1/..%5cadmin",
                "deny write POST https://api.example.com/v1",
                "allow read GET http://a.b.cdn.example:8080/x",
                "deny read GET http://cdn.example:8080/",
                "deny read GET http://acdn.example:8080/",
                "deny read GET http://a.cdn.example/"});
}

TEST(Egress, TheNarrowestEndpointAloneCounts) {
  using enum Verdict::Kind;
  CheckRulings(
      {{.url = "https://*"},
       {.url = "https://example.com", .writes = kAsk},
       {.url = "https://example.com/admin", .reads = kDeny},
       {.url = "https://example.com/notes", .methods = {"get", "PUT"}},
       {.url = "https://example.com/notes", .methods = {"POST"}, .writes = kAllow}},
      {"allow read GET https://other.example/", "deny write POST https://other.example/",
       "ask write POST https://example.com/a", "ask destructive DELETE https://example.com/a",
       "deny read GET https://example.com/admin/users", "deny write POST https://example.com/admin",
       "deny read GET https://example.com//admin", "deny read GET https://example.com/ADMIN",
       "deny read GET https://example.com/%61dmin", "deny read GET https://example.com/admin;a/b",
       "allow read GET https://example.com/administrators",
       "ask write PUT https://example.com/notes/1", "allow write POST https://example.com/notes",
       "deny destructive DELETE https://example.com/notes/1"});
}

TEST(Egress, AnEndpointThatMakesNoSenseIsRefused) {
  const Credential token{.env = "TOKEN"};
  for (const auto& [endpoint, problem] : std::vector<std::pair<Endpoint, std::string>>{
           {{.url = "example.com"}, "must start with http"},
           {{.url = "https://example.com/v1/*"}, "start of a URL"},
           {{.url = "https://*example.com"}, "whole names"},
           {{.url = "https://example.com", .methods = {"CONNECT"}}, "no method"},
           {{.url = "https://example.com", .addresses = {"10.0.0.0/33"}}, "is no address"},
           {{.url = "https://example.com", .labels = {"Private"}}, "small letters"},
           {{.url = "https://example.com", .credential = Credential()}, "exactly one"},
           {{.url = "https://example.com", .credential = Credential{.secret = "{user}"}},
            "in braces"},
           {{.url = "https://*", .credential = token}, "every host"},
           {{.url = "http://example.com", .credential = token}, "needs https"}}) {
    EXPECT_TRUE(Throws([&] { Http({.endpoints = {endpoint}}); }, code::kInvalidOption, problem));
  }
}

TEST(Egress, OnlyPublicAddressesNeedNoRule) {
  const auto may = [](const std::string& address, const std::vector<std::string>& named = {}) {
    std::vector<internal::Network> networks;
    networks.reserve(named.size());
    for (const std::string& text : named)
      networks.push_back(internal::Network::Parse(text).value());
    return internal::MayConnect(internal::Address::Parse(address).value(), networks);
  };
  for (const char* address : {"0.0.0.0",
                              "10.0.0.1",
                              "100.64.0.1",
                              "100.127.255.255",
                              "127.0.0.1",
                              "127.255.0.1",
                              "169.254.169.254",
                              "172.16.0.0",
                              "172.31.255.255",
                              "192.168.1.1",
                              "198.18.0.1",
                              "224.0.0.1",
                              "255.255.255.255",
                              "::",
                              "::1",
                              "::127.0.0.1",
                              "::ffff:10.0.0.1",
                              "64:ff9b::a00:1",
                              "64:ff9b:1::1",
                              "2002:7f00:1::",
                              "2001::1",
                              "fc00::1",
                              "fd00:ec2::254",
                              "fe80::1",
                              "fec0::1",
                              "ff02::1"})
    EXPECT_FALSE(may(address)) << address;
  for (const char* address :
       {"1.0.0.1", "9.255.255.255", "11.0.0.0", "100.128.0.0", "172.15.255.255", "172.32.0.0",
        "223.255.255.255", "::ffff:11.0.0.1", "64:ff9b::b00:1", "2600::1"})
    EXPECT_TRUE(may(address)) << address;
  EXPECT_TRUE(may("10.1.2.3", {"10.1.2.3"}));
  EXPECT_TRUE(may("::ffff:10.1.127.3", {"fd00::/8", "10.1.0.0/17"}));
  EXPECT_FALSE(may("10.1.128.3", {"10.1.0.0/17"}));
  EXPECT_FALSE(may("::1", {"127.0.0.0/8"}));
}

TEST(Egress, NoHeaderChangesWhatWasJudged) {
  const std::string url = "https://example.com/";
  for (const internal::Headers& headers :
       std::vector<internal::Headers>{{{"a", "b\r\nHost: other"}},
                                      {{"a\n", "b"}},
                                      {{"a: b", "c"}},
                                      {{"", "c"}},
                                      {{"a", std::string(1, '\0')}},
                                      {{"Host", "other"}},
                                      {{"X-HTTP-Method-Override", "DELETE"}},
                                      {{"X_Original_URL", "/admin"}},
                                      {{"Proxy-Authorization", "a"}},
                                      {{"A", "1"}, {"a", "2"}},
                                      {{"a", std::string(70'000, 'b')}}})
    EXPECT_THROW(RequestTo("GET", url, headers), ValueMismatch)
        << Value(headers).text().substr(0, 80);
  EXPECT_THROW(RequestTo("GET /a HTTP/1.1\r\n", url), ValueMismatch);
  EXPECT_THROW(RequestTo("GET", url, {}, "body"), ValueMismatch);
  EXPECT_EQ(RequestTo("post", url,
                      {{"Content-Length", "0"}, {"Transfer-Encoding", "chunked"}, {"A", "b"}})
                .ToArguments(),
            Json(R"([{"method":"POST","url":"https://example.com/","headers":{"a":"b"}}])"));
}

TEST(Egress, InGraphqlOnlyWhatIsSurelyAQueryIsARead) {
  const std::string url = "https://example.com/graphql";
  const auto reads = [&](const std::string& body, const std::string& type = "application/json") {
    return internal::IsGraphqlQuery(RequestTo("POST", url, {{"content-type", type}}, body));
  };
  const auto body_of = [](const char* query) {
    return std::string(Value::Object({{"query", query}}).text());
  };
  for (const char* query :
       {"{ a }", "query A($b: B = {c: 1}) { a(b: $b) { ...F } } fragment F on A { c }",
        "{ mutation }", "query mutation { a }", "# mutation { a }\n{ a }",
        R"({ a(b: "} mutation { \" c") })"})
    EXPECT_TRUE(reads(body_of(query))) << query;
  for (const char* query :
       {"mutation { a }", "subscription { a }", "query A { a } mutation B { b }",
        "{ a },mutation{ b }", "# c\rmutation { a }", R"(query A { a(b: "\\") } mutation { c })",
        "\uFEFFmutation { a }", R"(query A { a(b: """ " """) } mutation { c })",
        R"(m\u0075tation { a })", "} { mutation", ""})
    EXPECT_FALSE(reads(body_of(query))) << query;
  EXPECT_TRUE(reads(R"([{"query":"{a}","variables":{"mutation":1}},{"query":"{b}"}])"));
  EXPECT_TRUE(reads("{ a }", "application/graphql; charset=UTF-8"));
  for (const char* body :
       {R"([{"query":"{a}"},{"query":"mutation{b}"}])", R"({"query":"mutation{b}","query":"{a}"})",
        R"({"query":"{a}","Query":"mutation{b}"})",
        R"({"query":"{a}","extensions":{"persistedQuery":{}}})", R"({"query":"\u006dutation{b}"})",
        R"({"documentId":"1"})", "{"})
    EXPECT_FALSE(reads(body)) << body;
  EXPECT_FALSE(reads(body_of("{ a }"), "application/x-www-form-urlencoded"));
  CheckRulings(
      {{.url = url, .writes = Verdict::Kind::kAsk, .graphql = true}},
      {"allow read GET " + url + "?query={a}", "ask write GET " + url + "?query=%6Dutation{a}",
       "ask write GET " + url + "?query={a}&query=mutation{a}",
       "ask write GET " + url + "/?query=mutation{a}",
       "ask write GET " + url + "/a?query=mutation{a}", "ask write POST " + url});
}

TEST(Egress, ATokenIsFoundHoweverItIsRepeated) {
  const std::string token = "sk/Live+0123\"<abc>";
  const auto scrubbed = [&](std::string text) {
    internal::Echoes({token}).Scrub(text);
    return text;
  };
  for (const std::string& echo :
       {token, internal::LowerCase(token), internal::PercentEncoded(token),
        internal::PercentEncoded(internal::PercentEncoded(token)), internal::ToHex(token),
        internal::ToHex(token).insert(9, "\r\n").insert(20, "\\n"),
        std::string(R"(sk\/Live\u002b0123\"\u003Cabc>)"),
        std::string("sk&#x2F;Live&#43;0123&quot;&lt;abc&gt;")})
    EXPECT_EQ(scrubbed("a " + echo + echo + " b"), "a [secret][secret] b") << echo;
  for (const char* user : {":", "a:", "ab:"}) {
    std::string basic;
    internal::AppendBase64(basic, user + token, internal::Base64::kPadded);
    EXPECT_TRUE(Contains(scrubbed(basic), "[secret]"));
    EXPECT_LT(scrubbed(basic).size(), 17U);
  }
  EXPECT_EQ(scrubbed("sk/Live+0123 % \\ &#"), "sk/Live+0123 % \\ &#");
}

}  // namespace
}  // namespace runsdk::test
