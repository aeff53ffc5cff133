#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "options/parsed/tokens.h"
#include "tokens/languages.h"
#include "tokens/prompting.h"
#include "tokens/text_form.h"
#include "weft/nmt/language_pairs.h"

namespace weft::nmt {

/// Puts around a text what tells a model its languages and its task. A marker is a language's
/// token, a tag or a task's prefix.
class Framing {
 public:
  /// What to encode for a line, and the ids that go around the result.
  struct Source {
    Sentence around(const Sentence& words) const;

    std::string text;
    /// The part of it that is not from the line.
    std::string added;
    Sentence before, after;
    /// If not null, it makes the source instead.
    const Prompting* prompting = nullptr;
  };

  /// Throws if the options name a language that the model lacks. One that is missing is an Error
  /// only when it is needed, since a line or a later call may bring it. A model that learns
  /// its tags from a corpus `mayOmitTags` on some lines.
  Framing(const TextForm& form, Vocabulary source, const Vocabulary& target,
          LanguageOptions options, bool mayOmitTags = false);

  /// A blank line gets nothing.
  Source sourceOf(std::string_view line) const;
  /// Of those that start the line, with their spaces.
  size_t lengthOfMarkers(std::string_view line) const;
  /// What the decoder reads first. It is empty if that is up to the model.
  const Sentence& prompt() const;
  /// A given translation's words, after what it starts with.
  Sentence targetOf(const Sentence& words) const;
  /// Null unless it is a language model, and the options say enough to ask it for a translation.
  const Prompting* prompting() const { return prompting_ ? &*prompting_ : nullptr; }
  /// What the search makes every output start with.
  const Sentence& forcedStart() const { return forcedStart_; }

  /// False if the line, or the prefix, asks for a task such as summarizing.
  bool translates(std::string_view line) const;
  /// The targets that the model has tasks for, if neither the options nor the line choose a task.
  std::vector<Language> unchosenTargets(std::string_view line) const;
  /// The languages as BCP 47 spells them, from the options or the model. Empty if unknown.
  std::string sourceTag() const;
  std::string targetTag() const;
  /// What the options have chosen, and on a side that they leave open all that the model has.
  std::vector<LanguagePairs> languages(const TextForm& form) const;

  const LanguageOptions& options() const { return options_; }
  /// Whether a language that the user chose has taken the place of the model's own prefix.
  bool dropsPrefix() const { return dropsPrefix_; }
  const std::string& prefix() const { return prefix_; }
  /// Null unless the model has tokens for languages, and this one is known.
  const Language* sourceLanguage() const { return source_ ? &*source_ : nullptr; }
  const Language* targetLanguage() const { return target_ ? &*target_ : nullptr; }

 private:
  void findMarkers(const TextForm& form);
  void chooseTokens(const TextForm& form, const Vocabulary& target);
  void chooseTask();
  const Language* tokenAtStart(std::string_view text) const;
  const TextForm::Task* taskAtStart(std::string_view text) const;
  /// The one that the options have chosen.
  const TextForm::Task* ownTask() const { return taskAtStart(marker_.empty() ? prefix_ : marker_); }
  bool namesTarget(std::string_view text) const;
  void requireKnownTags(std::string_view text) const;

  LanguageOptions options_;
  Vocabulary vocabulary_;
  /// The model's languages, of each kind of marker.
  std::vector<Language> tokens_, tags_;
  std::vector<TextForm::Task> tasks_;

  std::string prefix_;
  bool dropsPrefix_ = false;
  /// The tag or the task that `target-lang` has chosen.
  std::string marker_;
  bool needsTag_ = false;
  std::optional<Language> source_, target_;
  bool endsInLanguage_;
  Sentence prompt_, opening_, forcedStart_;
  std::optional<Prompting> prompting_;
  /// The option that a language model's prompt lacks, if any.
  std::string_view missingOption_;
};

}  // namespace weft::nmt
