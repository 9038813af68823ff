#include "server/routes/routes.h"

namespace runsdk::server {
namespace {

// The text format of Prometheus.
class Exposition {
 public:
  void Begin(const std::string& name, const char* type, const char* help) {
    name_ = "runsdk_" + name;
    text_ += "# HELP " + name_ + " " + help + "\n# TYPE " + name_ + " " + type + "\n";
  }
  void Sample(const std::string& ending, const Value& number) {
    text_.append(name_ + ending + " ").append(number.text()) += '\n';
  }

  void Add(const std::string& name, const char* help, int64_t number) {
    Begin(name, name.ends_with("_total") ? "counter" : "gauge", help);
    Sample("", number);
  }
  void Add(const std::string& name, const char* help, const Latency& latency) {
    Begin(name + "_seconds", "summary", help);
    Sample(R"({quantile="0.5"})", latency.p50_ms / 1000);
    Sample(R"({quantile="0.99"})", latency.p99_ms / 1000);
    Sample("_sum", latency.sum_ms / 1000);
    Sample("_count", latency.count);
  }

  const std::string& text() const { return text_; }

 private:
  std::string name_;
  std::string text_;
};

std::string MetricsOf(Services& services) {
  const Stats stats = services.runtime.Stats().get();
  Exposition out;
  out.Add("pending_requests", "Requests that wait, in the whole store.",
          services.runtime.CountPending().get().requests);
  out.Add("runs_started_total", "Runs that this server started.", stats.runs_started);
  out.Add("runs_completed_total", "Runs that completed here.", stats.runs_completed);
  out.Add("runs_failed_total", "Runs that failed here for good.", stats.runs_failed);
  out.Add("pauses_total", "Attempts that ended in a pause.", stats.pauses);
  out.Add("interruptions_total", "Attempts that failed while their run can go on.",
          stats.interruptions);
  out.Add("overloads_total", "Runs and resumes that were refused as the queue was full.",
          stats.overloads);
  out.Add("store_commits_total", "Transactions of runs.", stats.store_commits);
  out.Add("store_failures_total", "Appends that failed.", stats.store_failures);
  out.Add("evictions_total", "Tasks of runs that were killed to free memory.", stats.evictions);
  out.Add("attempts", "Attempts under way.", stats.attempts);
  out.Add("queued_attempts", "Attempts that wait for a task.", stats.queued);
  out.Begin("tasks", "gauge", "Sandboxed processes.");
  out.Sample(R"({state="running"})", stats.tasks_running);
  out.Sample(R"({state="standby"})", stats.tasks_standby);
  out.Sample(R"({state="parked"})", stats.tasks_parked);
  out.Add("task_memory_bytes", "The memory of all tasks.", stats.task_memory_bytes);
  out.Add("memory_budget_bytes", "The budget for that memory.", stats.memory_budget_bytes);
  out.Add("attempt", "The time of attempts.", stats.attempt_latency);
  out.Add("call", "The time of host functions.", stats.call_latency);
  out.Add("append", "The time of appends to the store.", stats.append_latency);
  out.Begin("http_responses_total", "counter", "Answers to HTTP requests that could be read.");
  for (size_t digit = 2; digit <= 5; ++digit)
    out.Sample("{status=\"" + std::to_string(digit) + "xx\"}", services.router.answers(digit));
  return out.text();
}

}  // namespace

void AddMetricRoutes(Services& services) {
  services.router.Add({"GET", "/v1/health", Permission::kNone, [&](const HttpContext& http) {
                         services.runtime.Runs({.limit = 1}).get();
                         http.SendJson(Value::Object({{"status", "ok"}}));
                       }});
  services.router.Add(
      {"GET", "/v1/metrics", Permission::kView, [&](const HttpContext& http) {
         if (http.who.scope)
           throw Forbidden("metrics are of all scopes, and need a token made with --all-scopes");
         http.Send({.headers = {{"content-type", "text/plain; version=0.0.4; charset=utf-8"}},
                    .body = MetricsOf(services)});
       }});
}

}  // namespace runsdk::server
