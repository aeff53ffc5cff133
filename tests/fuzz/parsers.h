// Each parser that weft has of its own, as the fuzzer and the test of its findings call it.
#pragma once

#include <weft/io.h>
#include <weft/nmt/shortlist.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <string>

#include "api/fields.h"
#include "data/annotations.h"
#include "fuzz/texts.h"
#include "memories/memory.h"
#include "store/torch_file.h"
#include "text/files.h"
#include "text/glossary_file.h"
#include "text/parallel_reader.h"
#include "text/tokens.h"
#include "tokens/chat_template.h"
#include "tokens/json/json_tokenizer.h"
#include "tokens/token_file.h"
#include "translate/n_best.h"

namespace weft::test {

inline void readItems(const std::vector<io::LazyItem>& items) {
  for (const io::LazyItem& lazy : items) {
    io::Item item = lazy.read();
    item.bytes = {item.data(), item.data() + item.size()};
    item.mapped = false;
    if (isFloat(item.type) || isIntgemm(item.type)) item.convert(Type::float32);
  }
}

inline void readShortlist(const std::string& file) {
  static const nmt::Vocabulary vocabulary = [&] {
    std::ofstream(file + ".txt") << "</s>\n<unk>\na\nb\nc\nd\n";
    return nmt::Vocabulary(file + ".txt");
  }();
  const nmt::Shortlist shortlist(file, vocabulary, vocabulary, {2, 2, 0, false});
  shortlist.wordsFor(nmt::Sentence{5, 2, 1, 0});
}

inline void readAnnotatedCorpus(const std::string& file) {
  nmt::ParallelReader reader({file}, 2);
  for (nmt::ParallelReader::Row row; reader.next(row);) {
    nmt::parseAlignment(row[0], 5, 4);
    nmt::parseWeights(row[1], 4, row[1].size() > 3);
  }
}

inline void readNBestList(const std::string& file) {
  nmt::ParallelReader reader({file}, 1, nmt::ParallelReader::Form::lines);
  for (nmt::ParallelReader::Row row; reader.next(row);) {
    const std::optional<nmt::NBestEntry> entry = nmt::NBestEntry::parse(row[0]);
    if (entry && entry->endOfFeatures > row[0].size()) std::abort();
  }
}

/// Much of a tokenizer's file comes into play only when it meets a text.
inline void readAndUseTokenizer(const std::string& file) {
  const nmt::JsonTokenizer tokenizer(file, [](const std::string& token) { return token == "<s>"; });
  const auto decode = [&](const nmt::Sentence& words) {
    if (!nmt::isUtf8(tokenizer.decode(words))) std::abort();
  };
  decode({7, 6, 5, 4, 3, 2, 1, 0, UINT32_MAX});
  std::mt19937_64 random(1);
  for (const char* text : {"", "ab a", " <s>ab  <m> b's 12,\tＡe\u0301ﬁ ▁İ织\xFF\r\n"}) {
    for (const float alpha : {0.0F, 0.5F}) {
      const nmt::Sentence words = tokenizer.encode(text, alpha, &random);
      for (const nmt::Word id : words) {
        if (id >= tokenizer.tokens().size()) std::abort();
      }
      decode(words);
    }
  }
}

/// The variables are those of the templates in tests/tokenizers. Only users' text has a `织`.
inline void renderTemplate(const std::string& source) {
  static const nmt::Json variables = nmt::Json::parse(R"({
      "messages": [{"role": "user", "content": " a织 "}, {"role": "assistant", "content": "b"}],
      "text": " Zwölf  Weber,\n织 👩 ", "numbers": [3, 1, 2, 1], "n": 7, "tools": [{"k": 1.5}]})");
  const bool spellsIt = source.find("织") != std::string::npos ||
                        nmt::lowerCase(source).find("7ec7") != std::string::npos;
  for (const nmt::PromptPart& part : nmt::ChatTemplate().withSource(source, "").render(variables)) {
    if (!nmt::isUtf8(part.text)) std::abort();
    if (part.isMarkup && !spellsIt && part.text.find("织") != std::string::npos) std::abort();
  }
}

/// The first line is the request's Content-Type, and the rest is its body.
inline void readForm(const std::string& bytes) {
  const std::string type = bytes.substr(0, bytes.find('\n'));
  server::Fields fields(
      {.contentType = type, .body = bytes.substr(std::min(type.size() + 1, bytes.size()))}, 8);
  fields.terms("glossary");
  fields.count("alternatives", 10);
  for (const std::string& text : fields.requiredTexts("q")) {
    if (!nmt::isUtf8(text)) std::abort();
  }
  fields.takeFile();
}

inline void readMemoryInAllWays(const std::string& file) {
  for (const nmt::MemoryOptions& options :
       {nmt::MemoryOptions{"en", "de"}, {}, {.columns = {"2", "Source"}}}) {
    try {
      for (const auto& [source, target] : nmt::readMemory(file, options).pairs) {
        const std::string both = source + target;
        if (!nmt::isUtf8(both) || both.find_first_of("\t\n\r") != std::string::npos) std::abort();
      }
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
    }
  }
}

/// The file's name, without what follows a dash, picks the parser. An Error is a right answer.
inline void parse(const std::string& file) {
  const std::string name = std::filesystem::path(file).filename();
  const std::string kind = name.substr(0, name.find_first_of("-."));
  try {
    if (kind == "model") readItems(io::openItems(file));
    if (kind == "torch") readItems(nmt::openTorchFile(file));
    if (kind == "vocabulary") nmt::readTokens(file);
    if (kind == "tokenizer") readAndUseTokenizer(file);
    if (kind == "template") renderTemplate(nmt::readBytes(file));
    if (kind == "shortlist") readShortlist(file);
    if (kind == "corpus") readAnnotatedCorpus(file);
    if (kind == "hypotheses") readNBestList(file);
    if (kind == "glossary") nmt::readGlossary(file);
    if (kind == "memory") readMemoryInAllWays(file);
    if (kind == "form") readForm(nmt::readBytes(file));
    if (kind == "prose") cutProse({nmt::readBytes(file)});
    if (nmt::readerOf(kind) != nullptr) readAndWriteDocument(kind, nmt::readBytes(file));
  } catch (const AllocationException&) {
    throw;
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
  }
}

}  // namespace weft::test
