// What fetch costs beside bare libcurl, against a server on loopback. docs/performance.md explains
// it.

#include <curl/curl.h>
#include <runsdk/runsdk.h>
#include <sys/resource.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#include "support/processes.h"
#include "support/scratch.h"

namespace runsdk {
namespace {

constexpr int kInTurn = 500;
constexpr int kRounds = 21;
constexpr int kWaiting = 1000;

void Check(bool holds, const char* what) {
  if (!holds) throw std::runtime_error(std::string("a wrong result of ") + what);
}

template <class Step>
double MillisEach(const Step& step) {
  const auto start = std::chrono::steady_clock::now();
  step();
  return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start)
             .count() /
         kInTurn;
}

double MedianOf(std::vector<double> times) {
  std::ranges::sort(times);
  return times[times.size() / 2];
}

class BareCurl {
 public:
  std::string Get(const std::string& url) {
    std::string body;
    curl_easy_setopt(easy_.get(), CURLOPT_URL, url.c_str());
    curl_easy_setopt(easy_.get(), CURLOPT_PROXY, "");
    curl_easy_setopt(easy_.get(), CURLOPT_WRITEDATA, &body);
    curl_easy_setopt(
        easy_.get(), CURLOPT_WRITEFUNCTION, +[](char* bytes, size_t, size_t size, void* given) {
          static_cast<std::string*>(given)->append(bytes, size);
          return size;
        });
    Check(curl_easy_perform(easy_.get()) == CURLE_OK, "libcurl");
    return body;
  }

 private:
  std::unique_ptr<CURL, void (*)(CURL*)> easy_{curl_easy_init(), curl_easy_cleanup};
};

void MeasureOverhead(Runtime& runtime, const std::string& url) {
  BareCurl curl;
  std::vector<double> bare;
  std::vector<double> ours;
  std::vector<double> over;
  for (int round = 0; round < kRounds; ++round) {
    bare.push_back(MillisEach([&] {
      for (int i = 0; i < kInTurn; ++i)
        Check(curl.Get(url + "/" + std::to_string(i)).size() == 1024, "libcurl");
    }));
    const std::string source =
        "let sum = 0; for (let i = 0; i < " + std::to_string(kInTurn) +
        "; i++) sum += (await (await fetch(`${input}/${i}`)).text()).length;\nreturn sum; // " +
        std::to_string(round);
    ours.push_back(MillisEach([&] {
      Check(runtime.Run(source, {.input = url}).get().value == kInTurn * 1024, "fetch");
    }));
    over.push_back(ours.back() - bare.back());
  }
  std::printf(
      "one GET of 1 KiB: libcurl %.3f ms, fetch %.3f ms (%.1fx), overhead %.3f ms (%.3f to %.3f)\n",
      MedianOf(bare), MedianOf(ours), MedianOf(ours) / MedianOf(bare), MedianOf(over),
      std::ranges::min(over), std::ranges::max(over));
}

void MeasureWaiting(Runtime& runtime, const std::string& url) {
  const auto resident = [] { return test::ProcNumber(getpid(), "status", "VmRSS:"); };
  const size_t threads = test::CountOwn("task");
  const int64_t kib = resident();
  auto outcome = runtime.Run("const all = Array.from({ length: " + std::to_string(kWaiting) +
                                 " }, () => fetch(input + '/hold'));"
                                 "return (await Promise.all(all)).filter((r) => r.ok).length;",
                             {.input = url, .limits = {.concurrent_calls = kWaiting}});
  BareCurl curl;
  test::WaitUntil([&] { return curl.Get(url + "/held") == std::to_string(kWaiting); });
  std::printf(
      "%d fetches waiting at once: %zu threads (%zu before), %.0f KiB more resident for each\n",
      kWaiting, test::CountOwn("task"), threads, static_cast<double>(resident() - kib) / kWaiting);
  curl.Get(url + "/release");
  Check(outcome.get().value == kWaiting, "the waiting fetches");
}

void Measure() {
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;
  setrlimit(RLIMIT_NOFILE, &files);
  const test::Scratch scratch;
  const test::Child server({.arguments = {RUNSDK_NODE, RUNSDK_FETCH_SERVER, scratch / "url"}});
  server.WaitForOutput("listening");
  const std::string url = test::ReadFile(scratch / "url");
  Runtime runtime({.functions = Http({.endpoints = {{.url = url}}})});
  MeasureOverhead(runtime, url);
  MeasureWaiting(runtime, url);
}

}  // namespace
}  // namespace runsdk

int main() try { runsdk::Measure(); } catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}
