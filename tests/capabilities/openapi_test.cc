// The C++ side of OpenApi. The tests in bindings/node/test/openapi-*.test.js have the rest.

#include "cli/fixture.h"
#include "support/echo_server.h"

namespace runsdk::test {
namespace {

constexpr char kNotesSpec[] = R"(
openapi: 3.0.0
paths:
  /notes/{id}:
    get: { operationId: getNote }
    delete: { operationId: deleteNote }
    trace: {}
)";

TEST(OpenApi, GivesFunctionsAndReportsWhatIsLeftOut) {
  const EchoServer server;
  const OpenApiFunctions notes =
      OpenApi({.name = "notes", .spec = kNotesSpec, .url = "http://127.0.0.1:" + server.port()});
  ASSERT_EQ(notes.problems.size(), 1);
  EXPECT_TRUE(Contains(notes.problems[0], "(TRACE /notes/{id}) is left out"));
  EXPECT_EQ(notes.all().at("notes.deleteNote")->options.effect, Effect::kDestructive);
  Runtime runtime;
  runtime.Add(notes);
  EXPECT_TRUE(Completes(runtime.Run("return notes.getNote({ id: 'a b' })").get(),
                        R"("GET /notes/a%20b on connection 1")"));
}

TEST_F(Cli, OffersTheApisOfItsConfigurationAndWarnsOfWhatIsLeftOut) {
  const EchoServer server;
  scratch.Write("api/notes.yaml", kNotesSpec);
  scratch.Write(
      "api/runsdk.toml",
      "[openapi.notes]\nspec = 'notes.yaml'\nurl = 'http://127.0.0.1:" + server.port() + "'");
  const Exit exit = Runsdk({"run", "-", "--config", "api/runsdk.toml", "--json"},
                           "console.log(await notes.getNote({ id: 1 }));"
                           "await notes.deleteNote({ id: 1 })");
  EXPECT_TRUE(Contains(exit.out, "GET /notes/1"));
  EXPECT_EQ(Json(exit.out)["requests"][0]["function"], "notes.deleteNote");
  EXPECT_TRUE(Contains(exit.err, "(TRACE /notes/{id}) is left out"));
}

}  // namespace
}  // namespace runsdk::test
