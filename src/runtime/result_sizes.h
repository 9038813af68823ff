#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <unordered_map>

namespace runsdk::internal {

// Guesses how large the result of a call will be, from the recent results of its function.
class ResultSizes {
 public:
  // Smaller results are not worth counting.
  static constexpr int64_t kLeastBytes = 64 << 10;

  void Note(const std::string& scope, const std::string& function, int64_t bytes);
  // Gives nothing if the function has given no result yet. For a scope that has not had a result,
  // the guess is at most `most_unproven`, so that the large results of others do not hold it up.
  std::optional<int64_t> Guess(const std::string& scope, const std::string& function,
                               int64_t most_unproven) const;

  // Counts a call of a function that has given no result, unless `most` such calls have begun in
  // the last second and are still under way. Older calls do not count, since they may take minutes.
  bool BeginBlindCall(const std::string& function, int64_t most);
  void EndBlindCall(const std::string& function);

  // Tells whether a call that was judged goes on to run, or is denied or waits for a person.
  void NoteVerdict(const std::string& function, bool runs);
  // The function has given no result, and its last call did not run, so the next is unlikely to.
  bool IsHeldByRules(const std::string& function) const;

 private:
  struct BlindCalls {
    int64_t count = 0;
    std::chrono::steady_clock::time_point since{};
  };

  std::unordered_map<std::string, int64_t> by_function_;
  // Only for the functions whose results are large. The key is the function, a space and the scope.
  std::unordered_map<std::string, int64_t> by_scope_;
  std::unordered_map<std::string, BlindCalls> blind_;
  std::unordered_map<std::string, bool> held_by_rules_;
};

}  // namespace runsdk::internal
