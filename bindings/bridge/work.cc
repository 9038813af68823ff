#include "bridge/work.h"

#include "bridge/fields.h"

namespace runsdk::bridge {
namespace {

template <class Subject, class Answer>
void ReadHandler(Fields& fields, const char* name, int64_t operation, Steps& steps,
                 Handler<Subject, Answer>& handler) {
  bool given = false;
  fields.Read(name, given);
  if (!given) return;
  handler = Handler<Subject, Answer>::Async(
      [name, operation, &steps](const Subject& subject, Callback<Answer> done) {
        steps.Handle(operation, name, subject.ToValue(),
                     [done = std::move(done)](const Result<Value>& reply) {
                       done(reply.ok() ? Result<Answer>(Answer()) : reply.error());
                     });
      });
}

}  // namespace

WorkOptions ReadWorkOptions(const Value& object, int64_t operation, Steps& steps,
                            const Sink& sink) {
  WorkOptions options;
  Fields fields(object, "options");
  ReadHandler(fields, "resume", operation, steps, options.resume);
  ReadHandler(fields, "on_request", operation, steps, options.on_request);
  ReadHandler(fields, "on_outcome", operation, steps, options.on_outcome);
  fields.Read("concurrency", options.concurrency)
      .Read("handler_timeout_ms", options.handler_timeout_ms)
      .Read("poll_ms", options.poll_ms)
      .End();
  options.on_error = [sink, operation](const std::string& run_id, const Failure& failure) {
    const Value error =
        Value::Object({{"code", failure.code}, {"message", failure.message}, {"resumable", true}});
    sink({.kind = Message::Kind::kEvent,
          .operation = operation,
          .body = Value::Object({{"runId", run_id}, {"error", error}})});
  };
  return options;
}

}  // namespace runsdk::bridge
