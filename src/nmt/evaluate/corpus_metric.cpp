#include "evaluate/corpus_metric.h"

#include <fmt/format.h>
#include <unicode/locid.h>
#include <unicode/unistr.h>

#include <algorithm>
#include <cmath>
#include <iterator>
#include <numeric>

#include "evaluate/bleu_tokenizers.h"
#include "text/characters.h"
#include "text/tokens.h"
#include "weft/error.h"
#include "weft/nmt/options.h"

namespace weft::nmt {
namespace {

constexpr size_t kBleuOrders = 4;
constexpr size_t kCharacterOrders = 6;

/// Sorted, so that the algorithms for sets take the lesser or the greater of two counts.
using Ngrams = std::vector<std::string_view>;

/// A line's words or characters, back to back, so that each n-gram is a part of one string.
class NgramText {
 public:
  static NgramText ofCharacters(std::string_view line) {
    NgramText own;
    for (size_t at = 0; at < line.size();) {
      const size_t start = at;
      if (!separatesWords(nextCharacter(line, at))) own.add(line.substr(start, at - start), "");
    }
    return own;
  }

  /// With `partsPunctuation`, a word's last mark, or else its first, is a word too, as in chrF++.
  static NgramText ofWords(std::string_view line, bool partsPunctuation = false) {
    const auto isMark = [](char c) {
      return std::string_view(R"(!"#$%&'()*+,-./:;<=>?@[\]^_`{|}~)").find(c) != std::string::npos;
    };
    NgramText own;
    for (size_t start = 0, at = 0; start < line.size();) {
      const size_t end = at;
      if (at < line.size() && !separatesWords(nextCharacter(line, at))) continue;
      const std::string_view word = line.substr(start, end - start);
      size_t cut = 0;
      if (partsPunctuation && !word.empty() && isMark(word.front())) cut = 1;
      if (partsPunctuation && !word.empty() && isMark(word.back())) cut = word.size() - 1;
      own.add(word.substr(0, cut), " ");
      own.add(word.substr(cut), " ");
      start = at;
    }
    return own;
  }

  size_t size() const { return starts_.size() - 1; }

  Ngrams ngrams(size_t n) const {
    Ngrams all;
    for (size_t i = 0; i + n <= size(); ++i)
      all.push_back(std::string_view(text_).substr(starts_[i], starts_[i + n] - starts_[i]));
    std::ranges::sort(all);
    return all;
  }

 private:
  void add(std::string_view unit, std::string_view separator) {
    if (!unit.empty()) starts_.push_back(text_.append(unit).append(separator).size());
  }

  std::string text_;
  std::vector<size_t> starts_{0};
};

NgramCounts::Order overlapOf(const Ngrams& translated, const Ngrams& referenced) {
  Ngrams shared;
  std::ranges::set_intersection(translated, referenced, std::back_inserter(shared));
  return {translated.size(), referenced.size(), shared.size()};
}

/// An n-gram matches as often as any one reference has it. The first order's `referenced` is the
/// length of the reference that is closest to the translation's, or of the shorter of two such.
NgramCounts countForBleu(const TextLines& texts, std::string_view tokenizer) {
  std::vector<NgramText> words;
  for (const std::string& text : texts)
    words.push_back(NgramText::ofWords(tokenizedForBleu(text, tokenizer)));
  NgramCounts counts;
  for (size_t n = 1; n <= kBleuOrders; ++n) {
    Ngrams most;
    for (size_t i = 1; i < words.size(); ++i) {
      Ngrams more;
      std::ranges::set_union(most, words[i].ngrams(n), std::back_inserter(more));
      most = std::move(more);
    }
    counts.orders.push_back(overlapOf(words[0].ngrams(n), most));
  }
  const auto distance = [length = words[0].size()](const NgramText& own) {
    return std::pair(std::max(own.size(), length) - std::min(own.size(), length), own.size());
  };
  counts.orders[0].referenced =
      std::ranges::min_element(words.begin() + 1, words.end(), {}, distance)->size();
  return counts;
}

double quotientOf(uint64_t a, uint64_t b) {
  return b == 0 ? 0 : static_cast<double>(a) / static_cast<double>(b);
}

double brevityPenaltyOf(const NgramCounts::Order& words) {
  if (words.translated >= words.referenced) return 1;
  return words.translated == 0 ? 0 : std::exp(1 - quotientOf(words.referenced, words.translated));
}

/// In percent. An order without a match gets half a match, the next such a quarter, and so on.
std::vector<double> bleuPrecisionsOf(const NgramCounts& total) {
  std::vector<double> precisions(kBleuOrders);
  double insteadOfNone = 1;
  for (size_t n = 0; n < kBleuOrders && total.orders[0].shared > 0; ++n) {
    const NgramCounts::Order& order = total.orders[n];
    if (order.shared == 0) insteadOfNone /= 2;
    precisions[n] = 100 * (order.shared > 0 ? quotientOf(order.shared, order.translated)
                                            : insteadOfNone * quotientOf(1, order.translated));
  }
  return precisions;
}

double chrfOf(const NgramCounts& total) {
  double precision = 0;
  double recall = 0;
  int orders = 0;
  for (const NgramCounts::Order& order : total.orders) {
    if (order.translated == 0) continue;
    precision += quotientOf(order.shared, order.translated);
    recall += quotientOf(order.shared, order.referenced);
    ++orders;
  }
  if (precision == 0) return 0;
  precision /= orders;
  recall /= orders;
  constexpr double kRecallWeight = 4;  // the square of beta
  return 100 * ((1 + kRecallWeight) * precision * recall / (kRecallWeight * precision + recall));
}

/// Against the first of the references that give the best score.
NgramCounts countForChrf(const TextLines& texts, size_t wordOrder) {
  std::vector<NgramCounts> counts(texts.size() - 1);
  const auto addOrders = [&](size_t orders, const auto& unitsOf) {
    std::vector<NgramText> units;
    std::ranges::transform(texts, std::back_inserter(units), unitsOf);
    for (size_t n = 1; n <= orders; ++n) {
      const Ngrams translated = units[0].ngrams(n);
      for (size_t i = 0; i < counts.size(); ++i) {
        // A run that is longer than the reference does not count against the translation.
        counts[i].orders.push_back(n > units[i + 1].size()
                                       ? NgramCounts::Order()
                                       : overlapOf(translated, units[i + 1].ngrams(n)));
      }
    }
  };
  addOrders(kCharacterOrders, NgramText::ofCharacters);
  if (wordOrder > 0)
    addOrders(wordOrder, [](std::string_view text) { return NgramText::ofWords(text, true); });
  return *std::ranges::max_element(counts, {}, chrfOf);
}

}  // namespace

NgramCounts& NgramCounts::operator+=(const NgramCounts& more) {
  orders.resize(more.orders.size());
  for (size_t n = 0; n < orders.size(); ++n) {
    orders[n].translated += more.orders[n].translated;
    orders[n].referenced += more.orders[n].referenced;
    orders[n].shared += more.orders[n].shared;
  }
  return *this;
}

NgramCounts sumOf(const std::vector<NgramCounts>& lines) {
  NgramCounts total;
  for (const NgramCounts& line : lines) total += line;
  return total;
}

std::vector<NgramCounts> CorpusMetric::count(const TextLines& translation,
                                             const std::vector<TextLines>& references) const {
  for (const TextLines& reference : references) {
    if (reference.size() != translation.size())
      throwError("{} translations have {} references", translation.size(), reference.size());
  }
  std::vector<NgramCounts> lines;
  lines.reserve(translation.size());
  for (size_t i = 0; i < translation.size(); ++i) {
    TextLines texts{translation[i]};
    for (const TextLines& reference : references) texts.push_back(reference[i]);
    for (std::string& text : texts) {
      if (!isUtf8(text)) throwError("line {} of the text to score is not UTF-8", i + 1);
      if (!ignoresCase) continue;
      icu::UnicodeString wide = icu::UnicodeString::fromUTF8(text);
      text.clear();
      wide.toLower(icu::Locale::getRoot()).toUTF8String(text);
    }
    lines.push_back(kind == Kind::bleu ? countForBleu(texts, tokenizer)
                                       : countForChrf(texts, wordOrder));
  }
  return lines;
}

double CorpusMetric::score(const NgramCounts& total) const {
  if (total.orders.empty()) return 0;
  if (kind == Kind::chrf) return chrfOf(total);
  const std::vector<double> precisions = bleuPrecisionsOf(total);
  return brevityPenaltyOf(total.orders[0]) *
         std::pow(std::accumulate(precisions.begin(), precisions.end(), 1.0, std::multiplies()),
                  1.0 / kBleuOrders);
}

std::string CorpusMetric::name() const {
  return kind == Kind::bleu ? "BLEU" : "chrF2" + std::string(wordOrder, '+');
}

std::string CorpusMetric::signature(size_t references, size_t resamples) const {
  return fmt::format(
      "nrefs:{}|{}case:{}|{}|version:weft-{}", references,
      resamples > 0 ? fmt::format("bs:{}|", resamples) : "", ignoresCase ? "lc" : "mixed",
      kind == Kind::bleu ? fmt::format("eff:no|tok:{}|smooth:exp", tokenizer)
                         : fmt::format("eff:yes|nc:{}|nw:{}|space:no", kCharacterOrders, wordOrder),
      version());
}

std::string CorpusMetric::details(const NgramCounts& total) const {
  if (kind == Kind::chrf) return "";
  const NgramCounts::Order& words = total.orders.at(0);
  return fmt::format(" {:.1f} (BP = {:.3f} ratio = {:.3f} hyp_len = {} ref_len = {})",
                     fmt::join(bleuPrecisionsOf(total), "/"), brevityPenaltyOf(words),
                     quotientOf(words.translated, words.referenced), words.translated,
                     words.referenced);
}

}  // namespace weft::nmt
