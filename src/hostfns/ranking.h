#pragma once

#include <array>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "hostfns/declarations.h"

namespace runsdk::internal {

// It keeps the words of each function for as long as that lives. Any thread may use it.
class Ranker {
 public:
  // Those of a name, a description and a signature.
  using Words = std::array<std::vector<std::string>, 3>;

  // The functions that have a word of the query, the best first: BM25 over their names,
  // descriptions and signatures. A query with no word gives them all.
  std::vector<const NamedFunction*> Rank(const FunctionSet& functions, std::string_view query);

 private:
  std::mutex mutex_;
  std::map<std::weak_ptr<const HostFunction>, Words, std::owner_less<>> words_;
};

}  // namespace runsdk::internal
