#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "options/parsed/serving.h"
#include "tokens/languages.h"
#include "weft/nmt/translator.h"

namespace weft::server {

/// BCP 47's code for a language that nobody has named.
constexpr std::string_view kUndetermined = "und";

/// The loaded models, their languages, and the ways from one language to another. A language is its
/// place in `languages()`. Any thread may use it.
class Catalogue {
 public:
  /// A model, and its own codes of two languages.
  struct Leg {
    auto operator<=>(const Leg&) const = default;

    size_t model;
    std::string source, target;
  };
  /// It is empty from a language to itself, and has two legs through a pivot.
  using Route = std::vector<Leg>;

  /// How a request departs from the model's options.
  struct Variant {
    auto operator<=>(const Variant&) const = default;

    /// Of a document. Empty for lines.
    std::string format;
    bool hasSpans = false;
    /// If not 0, in place of the last model's own.
    size_t beamSize = 0;
  };

  explicit Catalogue(const std::vector<nmt::ServedModel>& models);

  /// For the log: what each model translates, and what is amiss.
  const std::vector<std::string>& summary() const { return summary_; }
  const std::vector<std::string>& warnings() const { return warnings_; }

  const std::vector<nmt::Language>& languages() const { return languages_; }
  const std::string& codeOf(size_t language) const { return languages_[language].code; }
  std::string nameOf(size_t language) const;
  /// By any spelling of its code.
  std::optional<size_t> find(std::string_view code) const;
  size_t require(std::string_view code) const;

  /// The languages that a model translates it into, directly or through a pivot.
  const std::vector<size_t>& targetsOf(size_t source) const { return targets_[source]; }
  bool translates(std::optional<size_t> source, size_t target) const;
  /// Throws if there is none.
  Route route(size_t source, size_t target) const;
  /// The first model's first pair.
  std::pair<size_t, size_t> firstPair() const { return firstPair_; }

  /// For a route that is not empty. The terms lead from its first language to its last.
  nmt::Translator translator(const Route& route, const Variant& variant,
                             const std::vector<nmt::Term>& terms = {}) const;
  size_t beamSizeOf(const Route& route) const { return models_[route.back().model].beamSize; }
  /// With the options as they were given, and so with the languages only if those name them.
  const nmt::Translator& firstModel() const { return models_[0].translator; }

 private:
  struct Model {
    nmt::Translator translator;
    size_t beamSize;
    size_t pairs = 0;
  };
  /// A model translates each of the sources into each of the targets. A marker is the model's own
  /// code for the language.
  struct Offer {
    size_t model;
    std::vector<nmt::Language> sources, targets;
    /// For each of the server's languages, the closest of those, or null.
    std::vector<const nmt::Language*> sourceFor, targetFor;
  };

  void load(const std::vector<nmt::ServedModel>& models);
  void addOffers(size_t model, const nmt::ServedModel& served);
  void listLanguages();
  std::optional<Leg> directLeg(size_t source, size_t target) const;
  std::optional<Route> findRoute(size_t source, size_t target) const;
  nmt::Translator translatorOf(const Leg& leg, const Variant& variant,
                               std::vector<nmt::Term> terms) const;

  std::vector<Model> models_;
  std::vector<Offer> offers_;
  std::vector<nmt::Language> languages_;
  std::vector<std::vector<size_t>> targets_;
  std::pair<size_t, size_t> firstPair_;
  std::vector<std::string> summary_, warnings_;

  mutable std::mutex mutex_;
  mutable std::map<std::pair<Leg, Variant>, nmt::Translator> translators_;
};

}  // namespace weft::server
