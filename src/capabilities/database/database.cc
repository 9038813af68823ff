#include "runsdk/database.h"

#include <unistd.h>

#include <algorithm>
#include <memory>
#include <mutex>

#include "capabilities/database/transaction.h"

namespace runsdk {
namespace internal::db {
namespace {

// There is one engine for the whole process, while any function uses it. Each run and each app may
// make a Database of its own, and the bound on processes must hold for all of them together.
std::shared_ptr<Engine> SharedEngine() {
  struct Shared {
    std::mutex mutex;
    std::weak_ptr<Engine> engine;
    pid_t maker = 0;
  };
  static auto* const shared = new Shared;
  const std::scoped_lock lock(shared->mutex);
  // A fork has neither the threads nor the children of its parent's engine.
  std::shared_ptr<Engine> engine = shared->maker == getpid() ? shared->engine.lock() : nullptr;
  if (!engine) shared->engine = engine = std::make_shared<Engine>();
  shared->maker = getpid();
  return engine;
}

void CheckRange(const char* name, int64_t value, int64_t least, int64_t most) {
  if (value >= least && value <= most) return;
  throw Error(code::kInvalidOption, std::string("a database's ") + name + " must be from " +
                                        std::to_string(least) + " to " + std::to_string(most));
}

std::vector<Statement> StatementsIn(const Value& args, Shape shape) {
  return shape == Shape::kSummaries ? ReadBatch(args) : std::vector{ReadStatement(args)};
}

// Parameters that are given one by one become one array, so that policies see one form.
Value CheckStatements(const Value& args, Shape shape) {
  const std::vector<Statement> statements = StatementsIn(args, shape);
  for (size_t i = 0; i < statements.size(); ++i) {
    try {
      MessageWriter unused(Message::kRun);
      PutStatement(unused, statements[i]);
    } catch (const ValueMismatch& mismatch) {
      throw shape == Shape::kSummaries ? mismatch.At(i).At("statements") : mismatch;
    }
  }
  if (shape == Shape::kSummaries || statements[0].parameters == args[1]) return args;
  return Value::Array({statements[0].sql, statements[0].parameters});
}

Value SchemaOfArguments(Shape shape) {
  const Value sql = Converter<std::string>::Schema();
  const Value params = Value::Parse(
      R"({"anyOf":[{"type":"array","items":{}},{"type":"object","additionalProperties":{}}]})");
  // Parameters may also be given one by one.
  Value single = Value::Object({{"type", "array"},
                                {"prefixItems", Value::Array({sql, Value::Object()})},
                                {"minItems", 1},
                                {"items", Value::Object()}});
  if (shape != Shape::kSummaries) return single;
  const Value named =
      Value::Object({{"type", "object"},
                     {"properties", Value::Object({{"sql", sql}, {"params", params}})},
                     {"required", Value::Array({"sql"})}});
  const Value entry = Value::Object({{"anyOf", Value::Array({sql, single, named})}});
  return detail::ParametersSchema({detail::TypeSchema("array", "items", entry)}, 1);
}

Value SchemaOfResult(Shape shape) {
  const Value row = detail::TypeSchema("object", "additionalProperties", Value::Object());
  Value rows = detail::TypeSchema("array", "items", row);
  const Value nothing = Value::Object({{"x-runsdk", "undefined"}});
  if (shape == Shape::kRows) return rows;
  if (shape == Shape::kFirstRow) return Value::Object({{"anyOf", Value::Array({row, nothing})}});
  Value summary = Value::Object(
      {{"type", "object"},
       {"properties",
        Value::Object({{"rows", rows},
                       {"changes", Converter<int64_t>::Schema()},
                       {"lastInsertRowid", Converter<std::optional<int64_t>>::Schema()}})},
       {"required", Value::Array({"rows", "changes", "lastInsertRowid"})}});
  return shape == Shape::kSummary ? summary : detail::TypeSchema("array", "items", summary);
}

// A preview runs no write, so it has no rows.
Value Simulated(const Value& args, Shape shape) {
  Value summary =
      Value::Object({{"rows", Value::Array()}, {"changes", 0}, {"lastInsertRowid", nullptr}});
  if (shape == Shape::kSummaries) return std::vector(ReadBatch(args).size(), summary);
  if (shape == Shape::kSummary) return summary;
  return shape == Shape::kRows ? Value::Array() : Value();
}

HostFunction SqlFunction(const DatabaseOptions& options, Shape shape, const char* description) {
  return {
      .options = {.description = description,
                  .transactional = true,
                  .labels = options.labels,
                  .parameters = shape == Shape::kSummaries
                                    ? std::vector<std::string>{"statements"}
                                    : std::vector<std::string>{"sql", "params"},
                  // A run's calls start in the order in which it makes them, and take one thread.
                  .group = "runsdk database",
                  .group_per_run = true,
                  .simulate = Simulator::Async(
                      [shape](const CallInfo&, const Value& args, const Callback<Value>& done) {
                        done(Simulated(args, shape));
                      })},
      .parameters_schema = SchemaOfArguments(shape),
      .result_schema = SchemaOfResult(shape),
      .check = [shape](const CallInfo&, const Value& args,
                       const Callback<Value>& done) { done(CheckStatements(args, shape)); },
      .run =
          [options, shape, engine = SharedEngine()](Call& call, const Value& args,
                                                    const Callback<Value>& done) {
            const Work work{
                .statements = StatementsIn(args, shape),
                .shape = shape,
                .may_write = call.effect() != Effect::kRead,
                .max_result_bytes = std::min(call.limits().value_bytes, options.memory_bytes)};
            done(Transact(call, work, options, *engine));
          },
      .effect_of =
          [shape](const Value& args) {
            return std::ranges::all_of(StatementsIn(args, shape), LooksLikeRead, &Statement::sql)
                       ? Effect::kRead
                       : Effect::kWrite;
          }};
}

}  // namespace
}  // namespace internal::db

FunctionSet Database(const DatabaseOptions& options) {
  using internal::db::CheckRange;
  using internal::db::Shape;
  using internal::db::SqlFunction;
  CheckRange("max_bytes", options.max_bytes, int64_t{64} << 10, int64_t{4} << 30);
  CheckRange("timeout_ms", options.timeout_ms, 1, 120'000);
  CheckRange("memory_bytes", options.memory_bytes, int64_t{4} << 20, int64_t{1} << 30);
  return FunctionSet()
      .Add("db.query",
           SqlFunction(options, Shape::kRows,
                       "Runs SQL on an SQLite database that later scripts see too, and gives its "
                       "rows. `params` is an array for ?, or an object for :name. Booleans are "
                       "stored as 1 and 0, Dates as ISO text, and bytes or a Blob as a BLOB."))
      .Add("db.all", SqlFunction(options, Shape::kRows, "The same as db.query."))
      .Add("db.get", SqlFunction(options, Shape::kFirstRow,
                                 "Like db.query, but gives the first row, or undefined."))
      .Add("db.run", SqlFunction(options, Shape::kSummary,
                                 "Like db.query, but also tells what the SQL changed. Without "
                                 "`params` it takes several statements, such as a schema."))
      .Add("db.exec", SqlFunction(options, Shape::kSummary, "The same as db.run."))
      .Add("db.batch", SqlFunction(options, Shape::kSummaries,
                                   "Runs statements as one transaction: all take effect, or none. "
                                   "Use it in place of BEGIN and COMMIT."));
}

}  // namespace runsdk
