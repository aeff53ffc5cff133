#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "weft/nmt/vocabulary.h"

namespace weft::nmt {

class ChatTemplate;

/// What a model reads and writes besides the text itself. Tags such as `>>deu<<` need no entry, as
/// the vocabulary shows them.
struct TextForm {
  /// What the model knows by the words that start its source. Only a translation has languages.
  struct Task {
    std::string source, target, prefix;
  };

  /// How many tokens the decoder has read when it chooses the first of the output.
  size_t promptLength() const { return layout.languageOf && !startsFromLanguage ? 2 : 1; }

  /// With `languageOf`, a source starts with its language's token, and the decoder reads `start`
  /// and the target's.
  TokenLayout layout;
  std::optional<Word> start;
  /// Instead, the source's language follows its `</s>`, or the target's stands for `start`.
  bool endsInLanguage = false;
  bool startsFromLanguage = false;
  /// What its tokenizer declares, and so the options need not say. `start` or `forcedStart` may be
  /// the target's language too.
  std::string sourceLanguage, targetLanguage;
  /// Every output starts with this.
  std::optional<Word> forcedStart;
  std::vector<Task> tasks;

  /// A language model reads a prompt that asks for the translation.
  bool isPrompted = false;
  /// What ends its answers, besides the vocabulary's end.
  std::vector<Word> stopWords;
  /// A Jinja template for plain messages, in case its own takes nothing but texts to translate.
  std::string_view plainChat;
  /// Its templates for messages and for texts to translate, once they have been opened. Either may
  /// be null.
  Ptr<const ChatTemplate> chat, translationChat;
};

}  // namespace weft::nmt
