#include "hostfns/ranking.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <set>
#include <string>

#include "base/text/identifier.h"
#include "base/text/nearest.h"
#include "hostfns/names.h"

namespace runsdk::internal {
namespace {

constexpr size_t kMaxQueryWords = 32;
constexpr std::string_view kStopWords =
    " a an and are as at be by can do for from how i in is it me my of on or that the this to what "
    "with ";

// How much a word counts in a name, a description and a signature.
constexpr std::array<double, 3> kWeights = {4, 1.5, 0.4};
// BM25's k1 and b.
constexpr double kSaturation = 1.5;
constexpr double kLengthPenalty = 0.5;

bool IsAscii(char c) { return static_cast<unsigned char>(c) < 0x80; }

// Enough of English that "creating invoices" meets "create invoice".
std::string Stem(std::string word) {
  const auto strip = [&](std::string_view ending, std::string_view instead = "") {
    if (word.size() < ending.size() + 3 || !word.ends_with(ending)) return false;
    word.replace(word.size() - ending.size(), ending.size(), instead);
    return true;
  };
  if (!strip("ies", "y") && !word.ends_with("ss") && !word.ends_with("us")) strip("s");
  if (!strip("ing")) strip("ed");
  strip("e");
  if (word.size() > 3 && word.back() == word[word.size() - 2] && IsLower(word.back()))
    word.pop_back();
  return word;
}

// Splits getHTTPStatus and get_http_status alike.
std::vector<std::string> WordsOf(std::string_view text) {
  std::vector<std::string> words;
  std::string word;
  const auto end_word = [&] {
    if (!word.empty() && kStopWords.find(" " + word + " ") == std::string_view::npos)
      words.push_back(Stem(word));
    word.clear();
  };
  for (size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    const bool opens = IsUpper(c) && i > 0 &&
                       (!IsUpper(text[i - 1]) ||
                        (i + 1 < text.size() && IsLower(text[i + 1]) && text[i + 1] != 's'));
    const bool inside = IsUpper(c) || IsLower(c) || IsDigit(c) || !IsAscii(c);
    if (opens || !inside) end_word();
    if (inside) word += IsUpper(c) ? static_cast<char>(c - 'A' + 'a') : c;
  }
  end_word();
  return words;
}

// From 0 to 1.
double Likeness(std::string_view wanted, std::string_view word) {
  if (wanted == word) return 1;
  // Some scripts put no spaces between words.
  if (!IsAscii(wanted[0])) return word.find(wanted) != std::string_view::npos ? 1 : 0;
  const size_t shorter = std::min(wanted.size(), word.size());
  const bool begins = word.starts_with(wanted) || wanted.starts_with(word);
  return (shorter >= 4 && begins) || (shorter >= 5 && IsOneSlipApart(wanted, word)) ? 0.4 : 0;
}

struct Candidate {
  const NamedFunction* function;
  const Ranker::Words* fields;
  double score = 0;
};

void Score(std::vector<Candidate>& candidates, const std::set<std::string>& query) {
  const auto count = static_cast<double>(candidates.size());
  std::array<double, kWeights.size()> mean_lengths{};
  for (const Candidate& candidate : candidates) {
    for (size_t f = 0; f < kWeights.size(); ++f)
      mean_lengths.at(f) += static_cast<double>(candidate.fields->at(f).size()) / count;
  }
  for (const std::string& wanted : query) {
    std::map<Candidate*, double> frequencies;
    for (Candidate& candidate : candidates) {
      for (size_t f = 0; f < kWeights.size(); ++f) {
        const std::vector<std::string>& words = candidate.fields->at(f);
        double found = 0;
        for (const std::string& word : words) found += Likeness(wanted, word);
        if (found == 0) continue;
        const double length = static_cast<double>(words.size()) / mean_lengths.at(f);
        frequencies[&candidate] += kWeights.at(f) * found / (1 + (kLengthPenalty * (length - 1)));
      }
    }
    const auto holders = static_cast<double>(frequencies.size());
    const double rarity = std::log(1 + ((count - holders + 0.5) / (holders + 0.5)));
    for (const auto& [candidate, frequency] : frequencies)
      candidate->score += rarity * frequency / (frequency + kSaturation);
  }
}

}  // namespace

std::vector<const NamedFunction*> Ranker::Rank(const FunctionSet& functions,
                                               std::string_view query) {
  std::set<std::string> wanted;
  for (std::string& word : WordsOf(query)) {
    if (wanted.size() < kMaxQueryWords) wanted.insert(std::move(word));
  }
  const std::string as_name = "." + ScriptName(query);
  const std::scoped_lock lock(mutex_);
  std::erase_if(words_, [](const auto& known) { return known.first.expired(); });
  std::vector<Candidate> candidates;
  for (const NamedFunction& named : functions.all()) {
    const auto& [name, function] = named;
    const bool is_named = ("." + ScriptName(name)).ends_with(as_name);
    if (!words_.contains(function)) {
      words_.emplace(function, Words{WordsOf(name), WordsOf(function->options.description),
                                     WordsOf(SignatureText("", *function))});
    }
    candidates.push_back({.function = &named,
                          .fields = &words_.find(function)->second,
                          .score = is_named ? 1000.0 : 0.0});
  }
  Score(candidates, wanted);
  std::ranges::stable_sort(candidates, std::greater(), &Candidate::score);
  std::vector<const NamedFunction*> ranked;
  for (const Candidate& candidate : candidates) {
    if (candidate.score > 0 || wanted.empty()) ranked.push_back(candidate.function);
  }
  return ranked;
}

}  // namespace runsdk::internal
