#include "runsdk/script.h"

#include <algorithm>
#include <set>
#include <tuple>

#include "base/model/limits.h"
#include "base/text/utf8.h"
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

std::optional<internal::FormulaTerms> TermsOf(const ScriptOptions& options,
                                              const ResolvedLimits& limits) {
  if (!options.fields && !options.helpers && !options.input_as_globals) return std::nullopt;
  const auto check = [&](const std::string& text, const char* subject) {
    if (!internal::IsUtf8(text))
      throw Error(code::kInvalidOption, std::string(subject) + " is not UTF-8");
  };
  if (options.fields) {
    for (const std::string& field : *options.fields) check(field, "the name of a field");
  }
  if (options.helpers) {
    check(*options.helpers, "the code of the helpers");
    if (std::ssize(*options.helpers) > limits.source_bytes) {
      throw CompileError(
          internal::Exceeded(limits, &ResolvedLimits::source_bytes, "the code of the helpers"));
    }
  }
  return internal::FormulaTerms{.fields = options.fields,
                                .helpers = options.helpers,
                                .input_as_globals = options.input_as_globals};
}

// Keeps the fields that the task has named, so that the task cannot make up others.
std::optional<std::vector<std::string>> UsedFields(const ScriptOptions& options,
                                                   const Value& named) {
  if (!options.fields) return std::nullopt;
  const auto list = named.As<std::vector<std::string>>();
  std::set<std::string> names(list.begin(), list.end());
  std::vector<std::string> used;
  for (const std::string& field : *options.fields) {
    if (names.erase(field) > 0) used.push_back(field);
  }
  return used;
}

}  // namespace

void Runtime::Compile(std::string source, ScriptOptions options, ResumeOptions loading,
                      Callback<Script> done) {
  core_->Submit(std::move(done), [&](const Callback<Script>& safe) {
    if (options.quick && (options.reuse || !core_->services().has_store() ||
                          core_->services().options.pool.guest_profile != "standard")) {
      throw Error(code::kInvalidOption,
                  "`quick` needs a runtime with a store, and cannot be combined with `reuse`");
    }
    if (options.quick && (options.fields || options.helpers || options.input_as_globals))
      throw Error(code::kInvalidOption, "a formula cannot be `quick`; use `reuse`");
    const RunOptions run{.scope = loading.scope, .limits = options.limits};
    internal::AttemptOptions setting =
        internal::MakeSetting(core_->Functions(), std::move(loading));
    internal::Header header = internal::NewHeader(core_->services(), run, *setting.functions);
    header.purpose = internal::Purpose::kCompile;
    header.limits = LimitsToCompile(header.limits);
    header.formula = TermsOf(options, header.limits);
    const auto finish = [core = core_, importer = core_->services().importer, source, options,
                         formula = header.formula, scope = run.scope,
                         safe](Result<Outcome> result) {
      safe(Result<Script>::Of([&] {
        const Outcome& outcome = result.value();
        if (!outcome.completed()) throw CompileError(outcome.error);
        return Script(
            core,
            std::make_shared<const CompiledScript>(CompiledScript{
                .id = outcome.run_id,
                .source = source,
                .options = options,
                .scope = scope,
                .formula = formula,
                .prepared = outcome.value[0],
                .module_sources = outcome.value[1],
                .importer = importer ? internal::WithPinned(*importer, outcome.value[1]) : nullptr,
                .used_fields = UsedFields(options, outcome.value[2])}));
      }));
    };
    internal::Journal journal = internal::NewJournal(core_->services(), std::move(header), source,
                                                     {}, options.globals, setting);
    return [&runner = core_->runner(), journal = std::move(journal), setting, finish]() mutable {
      runner.Run(std::move(journal), "", std::move(setting), finish);
    };
  });
}

void Script::Run(Value input, RunOptions options, Callback<Outcome> done) const {
  const bool shared =
      compiled_->options.reuse && options.idempotency_key.empty() && options.retry_of.empty();
  const auto first = [done = std::move(done)](Result<std::vector<Outcome>> all) {
    done(Result<Outcome>::Of([&] { return std::move(all.value()[0]); }));
  };
  core_->Evaluate(compiled_, {.values = {std::move(input)}}, std::move(options), shared,
                  internal::GatherOutcomes(first));
}

void Script::Map(const std::vector<Value>& inputs, RunOptions options,
                 Callback<std::vector<Outcome>> done) const {
  core_->Evaluate(compiled_, {.values = inputs}, std::move(options), true,
                  internal::GatherOutcomes(std::move(done)));
}

void Script::MapValues(std::vector<Value> inputs, RunOptions options, MapOptions mapping,
                       Callback<MappedValues> done) const {
  const auto results = internal::GatherValues(mapping, std::move(done));
  core_->Evaluate(compiled_,
                  {.values = std::move(inputs),
                   .refused = std::move(mapping.unconverted),
                   .series = std::move(mapping.series),
                   .has_more = mapping.has_more},
                  std::move(options), true, results);
}

const std::optional<std::vector<std::string>>& Script::fields() const {
  return compiled_->used_fields;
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

std::future<MappedValues> Script::MapValues(std::vector<Value> inputs, RunOptions options,
                                            MapOptions mapping) const {
  return core_->Promise<MappedValues>([&](const auto& done) {
    MapValues(std::move(inputs), std::move(options), std::move(mapping), done);
  });
}

}  // namespace runsdk
