#include "detection.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstdio>
// CLD2's headers need that one first.
#include <cld2/public/compact_lang_det.h>
#include <cld2/public/encodings.h>

#include "text/characters.h"
#include "text/tokens.h"

namespace weft::server {
namespace {

constexpr int kMostInDoubt = 50;

struct Reading {
  struct Share {
    std::string code;
    int percent;
  };
  std::vector<Share> shares;
  bool isReliable = false;
  int letterBytes = 0;
};

Reading readingOf(std::string_view text, const char* hint, int flags) {
  // The library wants valid UTF-8 with no control characters, and reads a few bytes past its end.
  std::string sample = nmt::wellFormed(text.substr(0, Detector::kSampleBytes));
  std::ranges::replace_if(sample, [](unsigned char c) { return c < ' ' || c == '\x7f'; }, ' ');
  const auto size = static_cast<int>(sample.size());
  sample.append(8, '\0');
  const CLD2::CLDHints hints{hint, nullptr, CLD2::UNKNOWN_ENCODING, CLD2::UNKNOWN_LANGUAGE};
  std::array<CLD2::Language, 3> languages{};
  std::array<int, 3> percents{};
  std::array<double, 3> scores{};
  Reading reading;
  CLD2::ExtDetectLanguageSummary(sample.data(), size, true, &hints, flags, languages.data(),
                                 percents.data(), scores.data(), nullptr, &reading.letterBytes,
                                 &reading.isReliable);
  for (size_t i = 0; i < languages.size(); ++i) {
    // It calls simplified Chinese `zh`, and has codes of its own for scripts and for jokes.
    const std::string own = CLD2::LanguageCode(languages[i]);
    const std::string code = nmt::languageTagOf(own);
    if (languages[i] != CLD2::UNKNOWN_LANGUAGE && percents[i] > 0 && !code.empty() &&
        !nmt::languageNameOf(code).empty())
      reading.shares.push_back({code, percents[i]});
  }
  return reading;
}

}  // namespace

Detector::Detector(const Catalogue& catalogue) : catalogue_(catalogue) {
  std::vector<std::string_view> sources;
  for (size_t language = 0; language < catalogue.languages().size(); ++language) {
    if (!catalogue.targetsOf(language).empty()) sources.emplace_back(catalogue.codeOf(language));
  }
  for (const std::string_view code : sources) scripts_.insert(nmt::scriptOf(code));
  // CLD2 weighs only the first few, which must not be favoured over the rest.
  constexpr size_t kMostHints = 4;
  if (sources.size() <= kMostHints) hint_ = fmt::to_string(fmt::join(sources, ","));
}

std::vector<Guess> Detector::guesses(std::string_view text) const {
  // In a few words, CLD2 often takes a language for a rare relative of it, and is sure of that.
  constexpr int kEnoughLetterBytes = 60;
  Reading reading = readingOf(text, nullptr, 0);
  const bool isSure =
      reading.isReliable && !reading.shares.empty() &&
      (reading.letterBytes >= kEnoughLetterBytes || catalogue_.find(reading.shares[0].code));
  if (!isSure) reading = readingOf(text, hint_.c_str(), CLD2::kCLDFlagBestEffort);
  std::vector<Guess> guesses;
  for (const auto& [code, percent] : reading.shares) {
    const std::optional<size_t> language = catalogue_.find(code);
    guesses.push_back(
        {language ? catalogue_.codeOf(*language) : code, isSure ? percent : percent / 2, language});
  }
  return guesses;
}

bool Detector::isClear(const std::vector<Guess>& guesses) {
  return !guesses.empty() && guesses[0].confidence > kMostInDoubt;
}

std::optional<Source> Detector::firstTranslated(const std::vector<Guess>& guesses, size_t target,
                                                int leastConfidence) const {
  for (const Guess& guess : guesses) {
    if (guess.language && guess.confidence >= leastConfidence &&
        catalogue_.translates(guess.language, target))
      return Source{*guess.language, guess.confidence};
  }
  return std::nullopt;
}

Source Detector::clearSource(const std::vector<Guess>& guesses, size_t target) const {
  const Guess& first = guesses[0];
  if (first.language == target) {
    // What is not yet in the target language is what the user wants translated.
    constexpr int kLeastShare = 10;
    return firstTranslated(guesses, target, kLeastShare).value_or(Source{target, first.confidence});
  }
  if (const auto own = firstTranslated(guesses, target, first.confidence)) return *own;
  if (const auto any = catalogue_.find(kUndetermined); any && catalogue_.translates(any, target))
    return {*any};
  throwError("The text seems to be {} ({}), which this server does not translate into {}",
             nmt::languageNameOf(first.code), first.code, catalogue_.nameOf(target));
}

// A text in doubt is not taken for one in the target language, which would come back as it is.
Source Detector::doubtfulSource(const std::vector<Guess>& own, const std::vector<Guess>& ofAll,
                                size_t target) const {
  const bool trustsAll = isClear(ofAll);
  for (const std::vector<Guess>* guesses : {trustsAll ? &ofAll : &own, trustsAll ? &own : &ofAll}) {
    if (const auto source = firstTranslated(*guesses, target, 0)) return *source;
  }
  if (trustsAll) return clearSource(ofAll, target);
  size_t source = catalogue_.firstPair().first;
  for (size_t next = 0;
       next < catalogue_.languages().size() && !catalogue_.translates(source, target); ++next)
    source = next;
  return {source};
}

std::vector<Source> Detector::sourcesOf(const std::vector<std::string>& texts,
                                        size_t target) const {
  std::string joined;
  for (size_t i = 0; texts.size() > 1 && i < texts.size() && joined.size() < kSampleBytes; ++i)
    joined.append(texts[i], 0, kSampleBytes) += '\n';
  const std::vector<Guess> ofAll = joined.empty() ? std::vector<Guess>() : guesses(joined);
  std::vector<Source> sources;
  for (const std::string& text : texts) {
    const std::vector<Guess> own = guesses(text);
    // Even a single word shows its script.
    if (isClear(own) ||
        (!own.empty() && !scripts_.contains(nmt::scriptOf(own[0].code)) && !nmt::isAscii(text))) {
      sources.push_back(clearSource(own, target));
    } else {
      Source& source = sources.emplace_back(doubtfulSource(own, ofAll, target));
      source.confidence = std::min(source.confidence, kMostInDoubt);
    }
  }
  return sources;
}

size_t Detector::sourceOfLine(std::string_view line, size_t sourceOfText, size_t target) const {
  constexpr size_t kLeastBytes = 30;
  const std::vector<Guess> own = line.size() < kLeastBytes ? std::vector<Guess>() : guesses(line);
  if (!isClear(own) ||
      (own[0].language != target && !catalogue_.translates(own[0].language, target)))
    return sourceOfText;
  return clearSource(own, target).language;
}

}  // namespace weft::server
