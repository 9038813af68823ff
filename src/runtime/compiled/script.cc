#include "runsdk/script.h"

#include <algorithm>
#include <tuple>

#include "hostfns/importer.h"
#include "runsdk/runtime.h"
#include "runtime/core.h"

namespace runsdk {
namespace {

using internal::CompiledScript;

// Limits that suit one evaluation of a formula may be too small to compile it.
ResolvedLimits LimitsToCompile(const ResolvedLimits& given) {
  ResolvedLimits limits = kDefaultLimits;
  const auto raise = [&](auto field) {
    limits.*field.pointer = std::max(limits.*field.pointer, given.*field.pointer);
  };
  std::apply([&](auto... field) { (raise(field), ...); }, RunsdkFields(&limits));
  limits.source_bytes = given.source_bytes;
  return limits;
}

}  // namespace

void Runtime::Compile(std::string source, ScriptOptions options, ResumeOptions loading,
                      Callback<Script> done) {
  core_->Submit(std::move(done), [&](const Callback<Script>& safe) {
    const RunOptions run{.scope = loading.scope, .limits = options.limits};
    internal::AttemptOptions setting =
        internal::MakeSetting(core_->Functions(), std::move(loading));
    internal::Header header = internal::NewHeader(core_->services(), run, *setting.functions);
    header.purpose = internal::Purpose::kCompile;
    header.limits = LimitsToCompile(header.limits);
    const auto finish = [core = core_, importer = core_->services().importer, source, options,
                         scope = run.scope, safe](Result<Outcome> result) {
      safe(Result<Script>::Of([&] {
        const Outcome& outcome = result.value();
        if (!outcome.completed()) throw CompileError(outcome.error);
        return Script(
            core, std::make_shared<const CompiledScript>(CompiledScript{
                      .id = outcome.run_id,
                      .source = source,
                      .options = options,
                      .scope = scope,
                      .prepared = outcome.value[0],
                      .module_sources = outcome.value[1],
                      .importer =
                          importer ? internal::WithPinned(*importer, outcome.value[1]) : nullptr}));
      }));
    };
    internal::Journal journal =
        internal::NewJournal(core_->services(), std::move(header), source, {}, {}, setting);
    return [&runner = core_->runner(), journal = std::move(journal), setting, finish]() mutable {
      runner.Run(std::move(journal), "", std::move(setting), finish);
    };
  });
}

void Script::Run(Value input, RunOptions options, Callback<Outcome> done) const {
  const bool shared = compiled_->options.reuse && options.idempotency_key.empty();
  const auto first = [done = std::move(done)](Result<std::vector<Outcome>> all) {
    done(Result<Outcome>::Of([&] { return std::move(all.value()[0]); }));
  };
  core_->Evaluate(compiled_, {std::move(input)}, std::move(options), shared, first);
}

void Script::Map(const std::vector<Value>& inputs, RunOptions options,
                 Callback<std::vector<Outcome>> done) const {
  core_->Evaluate(compiled_, inputs, std::move(options), true, std::move(done));
}

std::future<Script> Runtime::Compile(std::string source, ScriptOptions options,
                                     ResumeOptions loading) {
  return core_->Promise<Script>(
      [&](const auto& done) { Compile(std::move(source), options, std::move(loading), done); });
}

std::future<Outcome> Script::Run(Value input, RunOptions options) const {
  return core_->Promise<Outcome>(
      [&](const auto& done) { Run(std::move(input), std::move(options), done); });
}

std::future<std::vector<Outcome>> Script::Map(const std::vector<Value>& inputs,
                                              RunOptions options) const {
  return core_->Promise<std::vector<Outcome>>(
      [&](const auto& done) { Map(inputs, std::move(options), done); });
}

}  // namespace runsdk
