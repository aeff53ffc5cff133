#include "tokens/framing.h"

#include <fmt/format.h>

#include <algorithm>

#include "text/language_tags.h"
#include "text/tokens.h"
#include "weft/error.h"

namespace weft::nmt {
namespace {

/// Of `>>deu<<` or `<2de>`. Empty for anything else.
std::string_view codeOfTag(std::string_view token) {
  if (token.size() < 4 || lengthOfTags(token) != token.size()) return {};
  return token.substr(2, token.size() - (token[0] == '>' ? 4 : 3));
}

std::vector<std::string_view> leadingTags(std::string_view text) {
  return splitAt(text.substr(0, lengthOfTags(text)), ' ');
}

/// The length of `start` in `text` with the spaces around it, or 0 if the text starts otherwise.
size_t lengthOfStart(std::string_view text, std::string_view start) {
  const size_t first = std::min(text.find_first_not_of(' '), text.size());
  const size_t end = first + start.size();
  if (!text.substr(first).starts_with(start) || (end < text.size() && text[end] != ' ')) return 0;
  return std::min(text.find_first_not_of(' ', end), text.size());
}

const Language& requireLanguage(const std::vector<Language>& choices, const std::string& wanted,
                                const char* option) {
  const Language* found = matchLanguage(choices, wanted);
  if (!found)
    throwError("option '{}': the model has no language '{}'; it has {}", option, wanted,
               listOf(choices));
  return *found;
}

[[noreturn]] void refuseMissing(const char* side, const std::vector<Language>& choices) {
  throwError("this model needs the {} language; give --{}-lang one of {}", side, side,
             listOf(choices));
}

}  // namespace

Sentence Framing::Source::around(const Sentence& words) const {
  if (prompting) return prompting->sourceOf(prompting->textOf(words));
  Sentence all = before;
  all.insert(all.end(), words.begin(), words.end());
  all.insert(all.end(), after.begin(), after.end());
  return all;
}

Framing::Framing(const TextForm& form, Vocabulary source, const Vocabulary& target,
                 LanguageOptions options, bool mayOmitTags)
    : options_(std::move(options)),
      vocabulary_(std::move(source)),
      tasks_(form.tasks),
      prefix_(trimmed(options_.prefix)),
      endsInLanguage_(form.endsInLanguage) {
  if (isUtf8(prefix_)) prefix_ = composed(prefix_);
  if (form.isPrompted) {
    missingOption_ = Prompting::missingOption(form, options_);
    if (missingOption_.empty()) prompting_.emplace(form, vocabulary_, options_);
    return;
  }
  if (!options_.prompt.empty())
    throwError("option 'prompt' is for language models; this model may take a --source-prefix");
  findMarkers(form);
  const std::string& wanted = options_.target;
  dropsPrefix_ = options_.isPrefixInherited && !wanted.empty() && !options_.isTargetInherited &&
                 namesTarget(prefix_);
  if (dropsPrefix_) prefix_.erase(0, lengthOfMarkers(prefix_));
  requireKnownTags(prefix_);

  if (form.start) prompt_ = {*form.start};
  if (form.forcedStart && *form.forcedStart < target.rows()) forcedStart_ = {*form.forcedStart};
  if (!tokens_.empty()) {
    chooseTokens(form, target);
    return;
  }
  opening_ = target.opening();
  needsTag_ = tags_.size() > 1 && wanted.empty() && prefix_.empty() && !mayOmitTags;
  if (wanted.empty() || wanted == "none" || namesTarget(prefix_)) return;
  if (!tags_.empty()) {
    marker_ = requireLanguage(tags_, wanted, "target-lang").marker;
  } else if (!tasks_.empty() && prefix_.empty()) {
    chooseTask();
  }
}

void Framing::findMarkers(const TextForm& form) {
  for (Word word = 0; word < vocabulary_.rows(); ++word) {
    const std::string& token = vocabulary_.token(word);
    if (const std::string_view code = codeOfTag(token); isLanguageCode(code))
      tags_.push_back({std::string(code), token});
    if (!form.layout.languageOf) continue;
    if (const std::string_view code = form.layout.languageOf(token); !code.empty())
      tokens_.push_back({std::string(code), token});
  }
}

void Framing::chooseTokens(const TextForm& form, const Vocabulary& target) {
  const auto choose = [&](const char* option, const std::string& wanted,
                          const std::string& fallback) {
    if (wanted.empty()) {
      const Language* own = matchLanguage(tokens_, fallback);
      return own ? std::optional(*own) : std::nullopt;
    }
    // A language that was added in fine-tuning may have any name.
    if (const Word word = vocabulary_.find(wanted); vocabulary_.isSpecial(word) &&
                                                    word != vocabulary_.endOfSentence() &&
                                                    !matchLanguage(tokens_, wanted))
      return std::optional(Language{wanted, wanted});
    return std::optional(requireLanguage(tokens_, wanted, option));
  };
  std::string ownTarget = form.targetLanguage;
  for (Sentence* words : {&prompt_, &forcedStart_}) {
    if (words->empty() || form.layout.languageOf(target.token(words->front())).empty()) continue;
    ownTarget = target.token(words->front());
    words->clear();
  }
  source_ = choose("source-lang", options_.source, form.sourceLanguage);
  target_ = choose("target-lang", options_.target, ownTarget);
  if (form.startsFromLanguage) prompt_.clear();
  if (target_) prompt_.push_back(target.find(target_->marker));
}

void Framing::chooseTask() {
  const std::string& source = options_.source;
  const std::string& target = options_.target;
  std::vector<Language> targets;
  std::vector<std::string> pairs;
  pairs.reserve(tasks_.size());
  for (const TextForm::Task& task : tasks_) {
    if (task.target.empty()) continue;
    pairs.push_back(fmt::format("{} to {}", task.source, task.target));
    if (source.empty() || matchLanguage({{task.source, task.source}}, source))
      targets.push_back({task.target, task.prefix});
  }
  const Language* found = matchLanguage(targets, target);
  if (pairs.empty()) return;
  if (!found) {
    throwError(
        "the model has no task of translating {}to '{}'; it translates {}, and --source-prefix "
        "names any other task",
        source.empty() ? "" : fmt::format("from '{}' ", source), target,
        fmt::to_string(fmt::join(pairs, ", ")));
  }
  marker_ = found->marker;
}

const Language* Framing::tokenAtStart(std::string_view text) const {
  const auto found = std::ranges::find_if(
      tokens_, [&](const Language& token) { return lengthOfStart(text, token.marker) > 0; });
  return found == tokens_.end() ? nullptr : &*found;
}

const TextForm::Task* Framing::taskAtStart(std::string_view text) const {
  const auto found = std::ranges::find_if(
      tasks_, [&](const TextForm::Task& task) { return lengthOfStart(text, task.prefix) > 0; });
  return found == tasks_.end() ? nullptr : &*found;
}

bool Framing::translates(std::string_view line) const {
  const TextForm::Task* task = taskAtStart(line);
  if (!task) task = ownTask();
  return !task || !task->target.empty();
}

std::vector<Language> Framing::unchosenTargets(std::string_view line) const {
  std::vector<Language> targets;
  if (!options_.target.empty() || !prefix_.empty() || isBlank(line) || taskAtStart(line))
    return targets;
  for (const TextForm::Task& task : tasks_) {
    if (!task.target.empty()) targets.push_back({task.target, task.prefix});
  }
  return targets;
}

std::string Framing::sourceTag() const {
  return languageTagOf(ownTask()                            ? ownTask()->source
                       : options_.source.empty() && source_ ? source_->code
                                                            : options_.source);
}

std::string Framing::targetTag() const {
  if (!options_.target.empty() && !namesTarget(prefix_)) return languageTagOf(options_.target);
  return languageTagOf(ownTask() ? ownTask()->target
                       : target_ ? target_->code
                                 : codeOfTag(trimmed(prefix_)));
}

std::vector<LanguagePairs> Framing::languages(const TextForm& form) const {
  using Codes = std::vector<std::string>;
  if (!tasks_.empty() && !ownTask() && prefix_.empty()) {
    std::vector<LanguagePairs> pairs;
    for (const TextForm::Task& task : tasks_) {
      if (!task.target.empty() &&
          (options_.source.empty() || matchLanguage({{task.source, task.source}}, options_.source)))
        pairs.push_back({{task.source}, {task.target}});
    }
    if (!pairs.empty()) return pairs;
  }
  const auto side = [&](const std::string& option, const std::string& tag,
                        const std::vector<Language>& choices, const std::string& declared) {
    if (!option.empty() && option != "none") return Codes{option};
    if (tokens_.empty() && !tag.empty()) return Codes{tag};
    Codes codes;
    for (const Language& choice : choices) codes.push_back(choice.code);
    // A model for several languages declares their family or a list.
    const bool isOneLanguage =
        isLanguageCode(declared) && declared != "mul" && !languageNameOf(declared).empty();
    return codes.empty() && isOneLanguage ? Codes{declared} : codes;
  };
  return {
      {side(options_.source, sourceTag(), tokens_, form.sourceLanguage),
       side(options_.target, targetTag(), tokens_.empty() ? tags_ : tokens_, form.targetLanguage),
       form.isPrompted}};
}

size_t Framing::lengthOfMarkers(std::string_view line) const {
  if (const Language* token = tokenAtStart(line)) return lengthOfStart(line, token->marker);
  if (const TextForm::Task* task = taskAtStart(line)) return lengthOfStart(line, task->prefix);
  return vocabulary_.lengthOfOwnTags(line);
}

bool Framing::namesTarget(std::string_view text) const {
  const auto isLanguage = [&](std::string_view tag) {
    return std::ranges::find(tags_, tag, &Language::marker) != tags_.end();
  };
  return std::ranges::any_of(leadingTags(text), isLanguage) || taskAtStart(text);
}

// A model that cuts its own text may have learnt a tag in several pieces, unless it has markers.
void Framing::requireKnownTags(std::string_view text) const {
  for (const std::string_view tag : leadingTags(text)) {
    if (vocabulary_.find(tag) != vocabulary_.unknown() || !looksLikeLanguage(codeOfTag(tag)))
      continue;
    if (!tags_.empty()) throwError("the model has no tag {}; it has {}", tag, listOf(tags_));
    if (!tokens_.empty())
      throwError("the model has no tag {}; give --target-lang one of {}", tag, listOf(tokens_));
    if (!tasks_.empty()) throwError("the model has no tag {}; give --target-lang instead", tag);
    if (vocabulary_.hasSegmenter())
      throwError("the model has no tag {}, nor any other for a language; leave it out", tag);
  }
}

Framing::Source Framing::sourceOf(std::string_view line) const {
  if (isBlank(line)) return {std::string(trimmed(line))};
  if (!missingOption_.empty())
    throwError("a language model has to be told the language; give --{}, such as en or de",
               missingOption_);
  if (prompting_)
    return {.text = withPrefix(prefix_, line), .added = prefix_, .prompting = prompting()};
  requireKnownTags(line);
  const bool hasTarget = namesTarget(line);
  if (needsTag_ && vocabulary_.lengthOfOwnTags(line) == 0) {
    throwError(
        "this model needs the target language; give --target-lang one of {}, or 'none' to go "
        "without a tag",
        listOf(tags_));
  }
  std::string_view prefix = prefix_;
  if (options_.isPrefixInherited && lengthOfStart(line, prefix) > 0) prefix = {};
  if (hasTarget && namesTarget(prefix)) prefix.remove_prefix(lengthOfMarkers(prefix));

  const Language* language = sourceLanguage();
  for (std::string_view* part : {&prefix, &line}) {
    const Language* own = tokenAtStart(*part);
    if (!own) continue;
    language = own;
    part->remove_prefix(lengthOfStart(*part, own->marker));
  }
  Source source{.added = std::string(hasTarget ? "" : marker_)};
  source.added.append(source.added.empty() || prefix.empty() ? "" : " ").append(prefix);
  // A segmenter would cut up a tag that came after other text.
  const bool hasText = vocabulary_.lengthOfOwnTags(source.added) < source.added.size();
  const size_t tags = vocabulary_.hasSegmenter() && hasText ? vocabulary_.lengthOfOwnTags(line) : 0;
  source.text = std::string(line.substr(0, tags)) + withPrefix(source.added, line.substr(tags));
  if (tokens_.empty()) {
    source.before = vocabulary_.opening();
    return source;
  }
  if (!language) refuseMissing("source", tokens_);
  // With -fsanitize=undefined, GCC 12 miscompiles an assignment to the conditional itself.
  Sentence& side = endsInLanguage_ ? source.after : source.before;
  side = {vocabulary_.find(language->marker)};
  return source;
}

Sentence Framing::targetOf(const Sentence& words) const {
  if (prompting_ && !words.empty()) return prompting_->targetOf(prompting_->textOf(words));
  return Source{.before = opening_}.around(words);
}

const Sentence& Framing::prompt() const {
  if (!tokens_.empty() && !target_) refuseMissing("target", tokens_);
  return prompt_;
}

}  // namespace weft::nmt
