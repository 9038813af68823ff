#include "hostfns/ranking.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <string>

#include "base/text/identifier.h"
#include "base/text/nearest.h"
#include "base/text/words.h"
#include "hostfns/names.h"

namespace runsdk::internal {
namespace {

constexpr size_t kMaxQueryWords = 64;
constexpr std::string_view kStopWords =
    " a an and are as at be by can do for from how i in is it me my of on or that the this to what "
    "with ";

// How much a word counts in a name, a title, a description and a signature.
constexpr std::array<double, 4> kWeights = {4, 1, 1.5, 0.4};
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

bool IsStopWord(const std::string& word) {
  return kStopWords.find(" " + word + " ") != std::string_view::npos;
}

bool IsContinuationByte(char c) { return (static_cast<unsigned char>(c) & 0xC0) == 0x80; }

size_t LettersIn(std::string_view word) {
  return word.size() - static_cast<size_t>(std::ranges::count_if(word, IsContinuationByte));
}

// Stands in for the stemming of languages such as Russian and Greek.
bool DifferInEnding(std::string_view a, std::string_view b) {
  auto shared = static_cast<size_t>(std::ranges::mismatch(a, b).in1 - a.begin());
  while (shared > 0 && shared < a.size() && IsContinuationByte(a[shared])) --shared;
  return LettersIn(a.substr(0, shared)) >= 4 && LettersIn(a.substr(shared)) <= 3 &&
         LettersIn(b.substr(shared)) <= 3;
}

// From 0 to 1.
double Likeness(std::string_view wanted, WordKind kind, std::string_view word) {
  static constexpr double kAlike = 0.4;
  if (wanted == word) return 1;
  if (kind != WordKind::kWord) return 0;
  // Arabic and Hebrew attach articles and prepositions to the front of a word.
  if (!IsAscii(wanted[0])) {
    const bool is_inside = word.find(wanted) != std::string_view::npos && LettersIn(wanted) >= 3;
    return is_inside || DifferInEnding(wanted, word) ? kAlike : 0;
  }
  const size_t shorter = std::min(wanted.size(), word.size());
  const bool begins = word.starts_with(wanted) || wanted.starts_with(word);
  // A compound such as "Banküberweisung" ends in its main word.
  const bool ends = wanted.size() >= 7 && word.ends_with(wanted);
  return (shorter >= 4 && begins) || ends || (shorter >= 5 && IsOneSlipApart(wanted, word)) ? kAlike
                                                                                            : 0;
}

std::map<std::string, WordKind> QueryWords(std::string_view query) {
  std::map<std::string, WordKind> words;
  ForEachWord(query, [&](std::string_view found, WordKind kind) {
    const std::string word(found);
    if (words.size() < kMaxQueryWords && kind != WordKind::kCharacterOfPair && !IsStopWord(word))
      words.emplace(Stem(word), kind);
  });
  return words;
}

// The first sentence of a description.
std::string_view TitleOf(std::string_view description) {
  return description.substr(0, std::min(description.find('\n'), description.find(". ")));
}

struct Candidate {
  const NamedFunction* function;
  const Ranker::Fields* fields;
  double score = 0;
  // How many words of the name, and of the title, the query has.
  double in_name = 0;
  double in_title = 0;
};

// `likeness` says how much each word of the vocabulary is like one word of the query.
void Score(std::vector<Candidate>& candidates, const std::vector<double>& likeness) {
  const auto count = static_cast<double>(candidates.size());
  std::array<double, kWeights.size()> mean_lengths{};
  for (const Candidate& candidate : candidates) {
    for (size_t f = 0; f < kWeights.size(); ++f)
      mean_lengths.at(f) += static_cast<double>(candidate.fields->at(f).length) / count;
  }
  std::map<Candidate*, double> frequencies;
  for (Candidate& candidate : candidates) {
    for (size_t f = 0; f < kWeights.size(); ++f) {
      const Ranker::Field& field = candidate.fields->at(f);
      double found = 0;
      for (const auto& [word, times] : field.counts)
        found += likeness[word] * static_cast<double>(times);
      if (found == 0) continue;
      if (f < 2) (f == 0 ? candidate.in_name : candidate.in_title) += found;
      const double length = static_cast<double>(field.length) / mean_lengths.at(f);
      frequencies[&candidate] += kWeights.at(f) * found / (1 + (kLengthPenalty * (length - 1)));
    }
  }
  const auto holders = static_cast<double>(frequencies.size());
  const double rarity = std::log(1 + ((count - holders + 0.5) / (holders + 0.5)));
  for (const auto& [candidate, frequency] : frequencies)
    candidate->score += rarity * frequency / (frequency + kSaturation);
}

}  // namespace

Ranker::Field Ranker::Index(std::string_view text) {
  // A signature repeats few words many times, so each is counted before it is stemmed.
  std::unordered_map<std::string, size_t> counts;
  ForEachWord(text, [&](std::string_view word, WordKind) { ++counts[std::string(word)]; });
  Field field;
  for (const auto& [word, times] : counts) {
    if (IsStopWord(word)) continue;
    const size_t number = vocabulary_.try_emplace(Stem(word), vocabulary_.size()).first->second;
    field.counts.emplace_back(number, times);
    field.length += times;
  }
  return field;
}

// The words of functions that come and go must not fill the memory.
void Ranker::ForgetExpired() {
  expired_ += std::erase_if(fields_, [](const auto& known) { return known.first.expired(); });
  if (expired_ <= fields_.size()) return;
  fields_.clear();
  vocabulary_.clear();
  expired_ = 0;
}

std::vector<const NamedFunction*> Ranker::Rank(const FunctionSet& functions,
                                               std::string_view query) {
  const std::map<std::string, WordKind> wanted = QueryWords(query);
  const std::string as_name = "." + ScriptName(query);
  const std::scoped_lock lock(mutex_);
  ForgetExpired();
  std::vector<Candidate> candidates;
  for (const NamedFunction& named : functions.all()) {
    const auto& [name, function] = named;
    const bool is_named = ("." + ScriptName(name)).ends_with(as_name);
    if (!fields_.contains(function)) {
      fields_.emplace(function, Fields{Index(name), Index(TitleOf(function->options.description)),
                                       Index(function->options.description),
                                       Index(SignatureText("", *function))});
    }
    candidates.push_back({.function = &named,
                          .fields = &fields_.find(function)->second,
                          .score = is_named ? 1000.0 : 0.0});
  }
  std::vector<double> likeness(vocabulary_.size());
  for (const auto& [word, kind] : wanted) {
    for (const auto& [known, number] : vocabulary_) likeness[number] = Likeness(word, kind, known);
    Score(candidates, likeness);
  }
  // Among many functions with the same words, the best is the one that is about nothing else.
  for (Candidate& candidate : candidates) {
    const auto share = [&](double found, size_t field) {
      return std::min(
          found / static_cast<double>(std::max<size_t>(candidate.fields->at(field).length, 1)),
          1.0);
    };
    candidate.score *= 1 + ((share(candidate.in_name, 0) + share(candidate.in_title, 1)) / 2);
  }
  std::ranges::stable_sort(candidates, std::greater(), &Candidate::score);
  std::vector<const NamedFunction*> ranked;
  for (const Candidate& candidate : candidates) {
    if (candidate.score > 0 || wanted.empty()) ranked.push_back(candidate.function);
  }
  return ranked;
}

}  // namespace runsdk::internal
