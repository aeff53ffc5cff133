// What weft/_translator.py and weft/_training.py are built on.
#include "toolkit.h"

#include <nanobind/stl/pair.h>

#include <mutex>

#include "bindings.h"

namespace weft::python {

using nmt::Command;
using nmt::Translator;

std::vector<std::string> stringsOf(const Texts& texts) {
  std::vector<std::string> strings;
  strings.reserve(texts.size());
  for (const nb::bytes& text : texts) strings.emplace_back(text.c_str(), text.size());
  return strings;
}

nmt::Options optionsOf(Command command, const Settings& settings) {
  // These decide which config files the command line would read.
  std::vector<std::string> arguments;
  for (const char* name : {"config", "model", "no-reload", "relative-paths"}) {
    if (!settings.contains(name)) continue;
    for (const std::string& value : stringsOf(settings.at(name)))
      arguments.push_back(formatMessage("--{}={}", name, value));
  }
  nmt::Options options = nmt::Options::fromArguments(command, arguments);
  for (const auto& [name, values] : settings) options.set(name, stringsOf(values));
  return options;
}

Tokens tokensOf(const nmt::Sentence& words, const nmt::Vocabulary& vocabulary) {
  Tokens tokens;
  tokens.reserve(words.size());
  for (const nmt::Word word : words) tokens.push_back(vocabulary.token(word));
  return tokens;
}

ScoreFields fieldsOf(const nmt::Score& score, const nmt::Vocabulary& source,
                     const nmt::Vocabulary& target) {
  return {score.logProbability, tokensOf(score.words, target), score.wordScores,
          tokensOf(score.source, source), score.alignment};
}

namespace {

/// The fields of Python's results, in their order.
using Places = std::pair<size_t, size_t>;
using Spans = std::vector<std::pair<Places, Places>>;
using TranslationFields = std::tuple<std::string, float, float, Tokens, std::vector<float>, Tokens,
                                     nmt::Alignment, std::vector<std::string>, Spans>;

TranslationFields translationFieldsOf(const nmt::Translation& t, std::string_view line,
                                      const Translator& by) {
  Spans spans;
  for (const auto& [source, target] : t.spansInCharacters(line))
    spans.emplace_back(Places(source.start, source.end), Places(target.start, target.end));
  return {t.text,           t.score,
          t.logProbability, tokensOf(t.words, by.targetVocabulary()),
          t.wordScores,     tokensOf(t.source, by.sourceVocabulary()),
          t.alignment,      t.warnings,
          std::move(spans)};
}

std::vector<TranslationFields> translate(Translator& self, const Texts& texts,
                                         const Texts& starts) {
  return unlocked(
      [&, lines = stringsOf(texts), prefixes = stringsOf(starts)](const nmt::Poll& poll) {
        std::vector<TranslationFields> fields;
        for (const nmt::Translation& t : self.translate(lines, prefixes, poll))
          fields.push_back(translationFieldsOf(t, lines[fields.size()], self));
        return fields;
      });
}

std::vector<std::vector<TranslationFields>> translateNBest(Translator& self, const Texts& texts) {
  return unlocked([&, lines = stringsOf(texts)](const nmt::Poll& poll) {
    std::vector<std::vector<TranslationFields>> lists;
    for (const auto& beam : self.translateNBest(lines, poll)) {
      const std::string& line = lines[lists.size()];
      std::vector<TranslationFields>& own = lists.emplace_back();
      for (const nmt::Translation& t : beam) own.push_back(translationFieldsOf(t, line, self));
    }
    return lists;
  });
}

TranslationFields nextOf(nmt::TranslationStream& self, const nb::bytes& text,
                         const Translator& by) {
  return unlocked([&, line = stringsOf({text})[0]](const nmt::Poll& poll) {
    return translationFieldsOf(self.next(poll), line, by);
  });
}

std::vector<std::string> translateFile(Translator& self, const Texts& paths) {
  return unlocked([&, files = stringsOf(paths)](const nmt::Poll& poll) {
    return self.translateFile(files.at(0), files.at(1), poll);
  });
}

Translator withGlossary(const Translator& self, const Texts& sources, const Texts& targets) {
  std::vector<nmt::Term> terms;
  const std::vector<std::string> translations = stringsOf(targets);
  for (std::string& term : stringsOf(sources))
    terms.push_back({std::move(term), translations.at(terms.size())});
  return self.withGlossary(std::move(terms));
}

std::vector<ScoreFields> score(Translator& self, const Texts& left, const Texts& right) {
  return unlocked(
      [&, sources = stringsOf(left), targets = stringsOf(right)](const nmt::Poll& poll) {
        std::vector<ScoreFields> fields;
        for (const nmt::Score& s : self.score(sources, targets, poll))
          fields.push_back(fieldsOf(s, self.sourceVocabulary(), self.targetVocabulary()));
        return fields;
      });
}

/// Returns the model's path. What a signal's handler raises waits until the run has saved.
nb::bytes train(const Settings& settings) {
  const nmt::Options options = optionsOf(Command::train, settings);
  std::exception_ptr interruption;
  std::mutex mutex;
  unlocked([&](const nmt::Poll& poll) {
    return nmt::train(options, [&] {
      const std::lock_guard lock(mutex);
      try {
        if (!interruption) poll();
      } catch (...) {
        interruption = std::current_exception();
      }
      return interruption != nullptr;
    });
  });
  if (interruption) std::rethrow_exception(interruption);
  return nb::bytes(options.get<std::string>("model").c_str());
}

}  // namespace

void bindToolkit(nb::module_ module) {
  nb::class_<nmt::TranslationStream>(module, "TranslationStream", "Lines under way.")
      .def("add",
           [](nmt::TranslationStream& self, const nb::bytes& text) {
             unlocked([&, line = stringsOf({text})[0]](const nmt::Poll&) { self.add(line); });
           })
      .def("is_ready", &nmt::TranslationStream::isReady)
      .def("next", nextOf);
  nb::class_<Translator>(module, "Translator", "A model with one set of options.")
      .def("__init__",
           [](Translator* self, const Settings& settings) {
             const nmt::Options options = optionsOf(Command::translate, settings);
             const WithoutGil span;
             new (self) Translator(options);
           })
      .def("with_options",
           [](const Translator& self, const Settings& changes) {
             return self.with(optionsOf(Command::translate, changes));
           })
      .def("with_glossary", withGlossary)
      .def("translate", translate)
      .def("translate_file", translateFile)
      .def("translate_n_best", translateNBest)
      .def("stream", &Translator::stream)
      .def("score", score);
  bindGenerator(module);
  module.def("train", train).def("version", nmt::version);
}

}  // namespace weft::python
