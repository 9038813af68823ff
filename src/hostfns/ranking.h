#pragma once

#include <array>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "hostfns/declarations.h"

namespace runsdk::internal {

// It keeps the words of each function for as long as that lives. Any thread may use it.
class Ranker {
 public:
  // The words of one text: the number of each in the vocabulary, and how often the text has it.
  struct Field {
    std::vector<std::pair<size_t, size_t>> counts{};
    size_t length = 0;
  };
  // Those of a name, the first sentence of a description, the whole description and a signature.
  using Fields = std::array<Field, 4>;

  // The functions that have a word of the query, the best first: BM25 over their names,
  // descriptions and signatures. A query with no word gives them all.
  std::vector<const NamedFunction*> Rank(const FunctionSet& functions, std::string_view query);

 private:
  Field Index(std::string_view text);
  void ForgetExpired();

  std::mutex mutex_;
  std::map<std::weak_ptr<const HostFunction>, Fields, std::owner_less<>> fields_;
  // Numbers each stem, so that a query is compared with it once, however many functions have it.
  std::unordered_map<std::string, size_t> vocabulary_;
  // How many functions have gone since the vocabulary was last empty.
  size_t expired_ = 0;
};

}  // namespace runsdk::internal
