// npm packages from C++. The Node tests cover how packages are found and refused.

#include <filesystem>

#include "isolate/package_code.h"
#include "isolate/sandbox_program.h"
#include "runtime/packages/catalog.h"
#include "support/harness.h"

namespace runsdk::test {
namespace {

void InstallGreeter(const Scratch& project) {
  project.Write("node_modules/greeter/package.json", R"({"version": "1.2.3"})");
  project.Write("node_modules/greeter/index.js", "exports.greet = (name) => 'Grüß dich, ' + name");
  project.Write("node_modules/greeter/loud.js",
                "exports.loud = require('.').greet('A').toUpperCase()");
}

TEST(Packages, AreImportedAsInstalledOrAsPrepared) {
  const Scratch project;
  InstallGreeter(project);
  const auto run = [&] {
    Runtime runtime({.packages = {"greeter"}, .packages_from = project.path()});
    return runtime.Run("[require('greeter').greet('B'), require('greeter/loud').loud]").get().value;
  };
  const Value expected = Value::Array({"Grüß dich, B", "GRÜSS DICH, A"});
  EXPECT_EQ(run(), expected);
  EXPECT_EQ(PreparePackages({"greeter"}, project.path()).at(0).version, "1.2.3");
  std::filesystem::remove_all(project / "node_modules");
  EXPECT_EQ(run(), expected);
}

TEST(Packages, HaveCompiledCodeBeforeAnyScriptHasRun) {
  const Scratch project;
  InstallGreeter(project);
  internal::PackageCatalog catalog({.packages = {"greeter"},
                                    .packages_from = project.path(),
                                    .pool = {.worker_path = internal::FindSandboxProgram({})}});
  const auto* code = catalog.codes().Find(catalog.Import("greeter").value_or(Value()));
  ASSERT_NE(code, nullptr);
  EXPECT_GT(internal::PeekFrame(code->frames).number, 0);
  EXPECT_TRUE(code->without_texts["files"][0]["text"].is_undefined());
}

}  // namespace
}  // namespace runsdk::test
