#include "catalogue.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "messages.h"
#include "text/tokens.h"

namespace weft::server {
namespace {

using nmt::Language;
using Codes = std::vector<std::string>;

/// Gives a model's languages the codes that clients know: `de` for `deu_Latn` and for `de_DE`.
std::vector<Language> withUsualCodes(const Codes& own) {
  if (own.empty()) return {{std::string(kUndetermined), ""}};
  Codes tags(own.size());
  std::ranges::transform(own, tags.begin(), nmt::languageTagOf);
  std::vector<Language> languages;
  for (size_t i = 0; i < own.size(); ++i) {
    std::string code = tags[i];
    if (code.empty() || std::ranges::count(tags, code) > 1) {
      code = own[i];
    } else if (own.size() > 1 &&
               std::ranges::count(tags, nmt::withoutSubtags(code), nmt::withoutSubtags) == 1) {
      code = nmt::wideningTagsOf(code).back();
    }
    languages.push_back({code, own[i]});
  }
  return languages;
}

/// Those that `--languages` asks for, under the codes that it gives them.
std::vector<Language> chosenOf(const std::vector<Language>& all, const Codes& wanted) {
  std::vector<Language> chosen;
  for (const std::string& code : wanted) {
    if (const Language* own = matchLanguage(all, code))
      chosen.push_back({withUsualCodes({code})[0].code, own->marker});
  }
  return chosen;
}

std::string summaryOf(const std::vector<Language>& languages) {
  constexpr size_t kMostListed = 8;
  return languages.size() > kMostListed ? fmt::format("{} languages", languages.size())
                                        : listOf(languages);
}

}  // namespace

Catalogue::Catalogue(const std::vector<nmt::ServedModel>& models) {
  load(models);
  for (size_t model = 0; model < models.size(); ++model) addOffers(model, models[model]);
  std::map<std::pair<std::string, std::string>, size_t> modelOfPair;
  for (const Offer& offer : offers_) {
    if (models_[offer.model].pairs > 1) continue;
    const auto [known, isNew] =
        modelOfPair.try_emplace({offer.sources[0].code, offer.targets[0].code}, offer.model);
    if (isNew) continue;
    throwError(
        "{} and {} both translate {} into {}; give each its own pair, as in -m en-de=MODEL, or put "
        "them after one -m to form an ensemble",
        models[known->second].name, models[offer.model].name, known->first.first,
        known->first.second);
  }
  listLanguages();
}

void Catalogue::load(const std::vector<nmt::ServedModel>& models) {
  // One model may serve several pairs.
  std::map<std::string, nmt::Translator> loaded;
  for (const nmt::ServedModel& served : models) {
    const auto [known, isNew] = loaded.try_emplace(served.loading.toYaml(false), served.loading);
    if (isNew) std::ranges::copy(known->second.warnings(), std::back_inserter(warnings_));
    try {
      nmt::Translator own = known->second.with(served.use);
      const auto beamSize = own.options().get<size_t>("beam-size");
      models_.push_back({std::move(own), beamSize});
    } catch (const Error& error) {
      throwError("{}: {}", served.name, error.what());
    }
  }
}

void Catalogue::addOffers(size_t model, const nmt::ServedModel& served) {
  const Codes& wanted = served.languages;
  const std::vector<nmt::LanguagePairs> all = models_[model].translator.languages();
  for (const auto& [sources, targets, takesAnyLanguage] : all) {
    const auto side = [&](const Codes& own, bool isOpen) {
      if (own.empty() && isOpen) return withUsualCodes(wanted);
      const bool isChoice = !own.empty() && (own.size() > 1 || all.size() > 1) && !wanted.empty();
      return isChoice ? chosenOf(withUsualCodes(own), wanted) : withUsualCodes(own);
    };
    if (takesAnyLanguage && wanted.empty() && (sources.empty() || targets.empty())) {
      throw Error(fmt::format(
          "{0} is a language model; give it a pair, as in -m en-de={0}, or name the languages to "
          "offer, as in --languages en de fr",
          served.name));
    }
    Offer offer{model, side(sources, takesAnyLanguage || !targets.empty()),
                side(targets, takesAnyLanguage)};
    if (offer.sources.empty() || offer.targets.empty()) continue;
    summary_.push_back(fmt::format("{} translates {} into {}", served.name,
                                   summaryOf(offer.sources), summaryOf(offer.targets)));
    if (offer.sources[0].marker.empty() || offer.targets[0].marker.empty()) {
      warnings_.push_back(fmt::format(
          "{0} does not name its languages, so clients have to ask for '{1}'; name them {2}",
          served.name, kUndetermined,
          offer.targets.size() > 1 ? "with --source-lang or --languages"
                                   : "as in -m en-de=" + served.name));
    }
    models_[model].pairs += offer.sources.size() * offer.targets.size();
    // A code that the model cannot take is found now.
    for (const Language& target : takesAnyLanguage ? offer.targets : std::vector<Language>())
      translatorOf({model, offer.sources[0].marker, target.marker}, {}, {});
    offers_.push_back(std::move(offer));
  }
  if (models_[model].pairs == 0)
    throwError("{} translates between none of the languages in option 'languages'", served.name);
  const bool hasChoice = all.size() > 1 || all[0].sources.size() > 1 || all[0].targets.size() > 1;
  for (const std::string& code : wanted) {
    const auto hasIt = [&](const Offer& own) {
      return own.model == model &&
             (matchLanguage(own.sources, code) || matchLanguage(own.targets, code));
    };
    if (hasChoice && std::ranges::none_of(offers_, hasIt))
      warnings_.push_back(fmt::format("{} has no language '{}'", served.name, code));
  }
}

void Catalogue::listLanguages() {
  std::set<std::string> codes;
  for (const Offer& offer : offers_) {
    for (const auto* side : {&offer.sources, &offer.targets}) {
      for (const Language& language : *side) codes.insert(language.code);
    }
  }
  for (const std::string& code : codes) languages_.push_back({code, code});
  for (Offer& offer : offers_) {
    for (const std::string& code : codes) {
      offer.sourceFor.push_back(matchLanguage(offer.sources, code));
      offer.targetFor.push_back(matchLanguage(offer.targets, code));
    }
  }
  targets_.resize(codes.size());
  for (size_t source = 0; source < codes.size(); ++source) {
    for (size_t target = 0; target < codes.size(); ++target) {
      if (const std::optional<Route> way = findRoute(source, target); way && !way->empty())
        targets_[source].push_back(target);
    }
  }
  const Offer& first = offers_[0];
  const Language* english = matchLanguage(first.sources, "en");
  const std::string& source = (english ? *english : first.sources[0]).code;
  const bool skipsFirst = first.targets.size() > 1 && first.targets[0].code == source;
  firstPair_ = {require(source), require(first.targets[skipsFirst ? 1 : 0].code)};
}

std::string Catalogue::nameOf(size_t language) const {
  const std::string& code = codeOf(language);
  const std::string name = code == kUndetermined ? "Undetermined" : nmt::languageNameOf(code);
  return name.empty() ? code : name;
}

std::optional<size_t> Catalogue::find(std::string_view code) const {
  // LibreTranslate's own codes.
  if (code == "zt") code = "zh-Hant";
  if (code == "pb") code = "pt-BR";
  constexpr size_t kLongest = 64;
  const Language* found = code.size() > kLongest ? nullptr : matchLanguage(languages_, code);
  return found ? std::optional<size_t>(found - languages_.data()) : std::nullopt;
}

size_t Catalogue::require(std::string_view code) const {
  if (const std::optional<size_t> language = find(code)) return *language;
  throwError("{} is not supported; this server has {}", nmt::excerpt(code), summaryOf(languages_));
}

// The closest match of the two codes wins, then the model with the fewest pairs, then the first.
std::optional<Catalogue::Leg> Catalogue::directLeg(size_t source, size_t target) const {
  std::optional<Leg> best;
  std::tuple<bool, bool, size_t> bestRank;
  for (const Offer& offer : offers_) {
    const Language* from = offer.sourceFor[source];
    const Language* into = offer.targetFor[target];
    const size_t pairs = models_[offer.model].pairs;
    // Only a model that was given for that, such as one that corrects, rewrites a language.
    if (!from || !into || (source == target && pairs > 1)) continue;
    const std::tuple rank(into->code != codeOf(target), from->code != codeOf(source), pairs);
    if (best && rank >= bestRank) continue;
    best = {offer.model, from->marker, into->marker};
    bestRank = rank;
  }
  return best;
}

std::optional<Catalogue::Route> Catalogue::findRoute(size_t source, size_t target) const {
  if (const std::optional<Leg> leg = directLeg(source, target)) return Route{*leg};
  if (source == target) return Route();
  std::optional<Route> best;
  for (size_t pivot = 0; pivot < languages_.size(); ++pivot) {
    // Models into and out of English have seen the most text.
    if (codeOf(pivot) == kUndetermined || (best && codeOf(pivot) != "en")) continue;
    const std::optional<Leg> first = directLeg(source, pivot);
    const std::optional<Leg> second = first ? directLeg(pivot, target) : std::nullopt;
    if (first && second) best = {*first, *second};
  }
  return best;
}

bool Catalogue::translates(std::optional<size_t> source, size_t target) const {
  return source && std::ranges::binary_search(targets_[*source], target);
}

Catalogue::Route Catalogue::route(size_t source, size_t target) const {
  if (std::optional<Route> way = findRoute(source, target)) return std::move(*way);
  throwError("{} ({}) is not available as a target language from {} ({})", nameOf(target),
             codeOf(target), nameOf(source), codeOf(source));
}

nmt::Translator Catalogue::translatorOf(const Leg& leg, const Variant& variant,
                                        std::vector<nmt::Term> terms) const {
  // A new one looks through the whole vocabulary, but a model may have 40,000 pairs.
  constexpr size_t kMostKept = 512;
  std::unique_lock lock(mutex_);
  auto known = translators_.find({leg, variant});
  if (known == translators_.end()) {
    lock.unlock();
    nmt::Options changes(nmt::Command::translate);
    if (!leg.source.empty()) changes.set("source-lang", leg.source);
    if (!leg.target.empty()) changes.set("target-lang", leg.target);
    if (!variant.format.empty()) changes.set("format", variant.format);
    if (variant.hasSpans) changes.set("output-format", "jsonl");
    if (variant.beamSize > 0) changes.set("beam-size", variant.beamSize).set("skip-cost", false);
    nmt::Translator made = models_[leg.model].translator.with(changes);
    lock.lock();
    if (translators_.size() == kMostKept) translators_.clear();
    known = translators_.try_emplace({leg, variant}, std::move(made)).first;
  }
  nmt::Translator own = known->second.withTerms({});
  lock.unlock();
  if (terms.empty()) return own;
  if (own.options().get<std::string>("format") == "raw")
    throwError("Invalid request: this model reads raw lines, to which no glossary applies");
  return own.withTerms(std::move(terms));
}

nmt::Translator Catalogue::translator(const Route& route, const Variant& variant,
                                      const std::vector<nmt::Term>& terms) const {
  nmt::Translator last = translatorOf(route.back(), variant, terms);
  if (route.size() == 1) return last;
  // The terms pass the first model as they are, so that the last one finds them.
  std::vector<nmt::Term> kept = terms;
  for (nmt::Term& term : kept) term.target.clear();
  return translatorOf(route[0], {variant.format, variant.hasSpans}, std::move(kept)).then(last);
}

}  // namespace weft::server
