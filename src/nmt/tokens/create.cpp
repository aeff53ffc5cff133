#include "tokens/create.h"

#include <sentencepiece_trainer.h>

#include <algorithm>
#include <random>
#include <unordered_map>

#include "options/parsed/conversion.h"
#include "options/protected_files.h"
#include "text/byte_sink.h"
#include "text/files.h"
#include "text/output.h"
#include "text/parallel_reader.h"
#include "text/tokens.h"
#include "tokens/token_file.h"
#include "weft/io.h"

namespace weft::nmt {
namespace {

LineWalk linesOfFiles(const std::vector<std::string>& files,
                      const NewVocabularyOptions& options = {}) {
  const std::vector<size_t> fields =
      options.textFields.empty() ? std::vector<size_t>{0} : options.textFields;
  if (std::ranges::max(fields) >= options.tsvFields)
    throwError("there is no field {} among {}", std::ranges::max(fields), options.tsvFields);
  // Field by field, which gives the sample that a file for each would.
  return [files, fields, width = options.tsvFields](const LineUse& use) {
    for (const std::string& file : files) {
      for (const size_t field : fields) {
        ParallelReader reader({file}, width);
        for (ParallelReader::Row row; reader.next(row);) use(composed(row[field]));
      }
    }
  };
}

std::vector<std::string> frequentWords(const LineWalk& lines, const NewVocabularyOptions& options) {
  const size_t size = options.size;
  if (size == 1) throwError("a vocabulary needs room for {} and {}", kEndToken, kUnknownToken);
  std::unordered_map<std::string, size_t> counts;
  lines([&](const std::string& line) {
    for (const std::string_view word : splitAt(line, ' ')) ++counts[std::string(word)];
  });
  std::vector<std::string> tokens = {kEndToken, kUnknownToken};
  for (const std::string& token : tokens) counts.erase(token);

  std::vector<std::pair<std::string, size_t>> ranked(counts.begin(), counts.end());
  std::ranges::sort(ranked, [](const auto& a, const auto& b) {
    return a.second != b.second ? a.second > b.second : a.first < b.first;
  });
  for (auto& [word, count] : ranked) tokens.push_back(std::move(word));
  if (size > 0 && size < tokens.size()) tokens.resize(size);
  if (tokens.size() > kMaxTokens) {
    throwError("the text has {} different words; limit the vocabulary to at most {}", tokens.size(),
               kMaxTokens);
  }
  return tokens;
}

/// An even sample of the non-empty lines, the same on every run.
class Sample : public sentencepiece::SentenceIterator {
 public:
  Sample(const LineWalk& lines, const NewVocabularyOptions& options) {
    const size_t maxLines = options.maxLines;
    std::mt19937_64 random(maxLines);
    size_t seen = 0;
    lines([&](const std::string& line) {
      if (line.empty()) return;
      ++seen;
      if (maxLines == 0 || lines_.size() < maxLines) {
        lines_.push_back(line);
      } else if (const size_t slot = random() % seen; slot < maxLines) {
        lines_[slot] = line;
      }
    });
  }

  bool done() const override { return next_ >= lines_.size(); }
  void Next() override { ++next_; }
  const std::string& value() const override { return lines_[next_]; }
  sentencepiece::util::Status status() const override { return {}; }

 private:
  std::vector<std::string> lines_;
  size_t next_ = 0;
};

std::string learnPieces(const std::string& file, const LineWalk& lines,
                        const NewVocabularyOptions& options) {
  constexpr size_t kDefaultSize = 32000;
  std::unordered_map<std::string, std::string> flags = {
      {"vocab_size", std::to_string(options.size > 0 ? options.size : kDefaultSize)},
      {"hard_vocab_limit", "false"},  // a small text gives fewer pieces instead of an error
      {"eos_id", "0"},
      {"unk_id", "1"},
      {"bos_id", "-1"},
      {"minloglevel", "2"}};
  for (std::string_view flag : splitAt(options.sentencePieceFlags, ' ')) {
    if (flag.starts_with("--")) flag.remove_prefix(2);
    const size_t equals = flag.find('=');
    flags[std::string(flag.substr(0, equals))] =
        equals == std::string_view::npos ? "" : flag.substr(equals + 1);
  }

  Sample sample(lines, options);
  if (sample.done()) throwError("cannot create {}: the text is empty", file);
  std::string model;
  const auto status = sentencepiece::SentencePieceTrainer::Train(flags, &sample, &model);
  if (!status.ok()) throwError("SentencePiece cannot create {}: {}", file, status.ToString());
  return model;
}

}  // namespace

void createVocabulary(const std::string& file, const std::vector<std::string>& texts,
                      const NewVocabularyOptions& options) {
  createVocabularyFrom(file, linesOfFiles(texts, options), options);
}

void createVocabularyFrom(const std::string& file, const LineWalk& lines,
                          const NewVocabularyOptions& options) {
  requireWritable(file);
  const VocabularyFormat format = formatOf(file);
  if (format == VocabularyFormat::tokenizer)
    throwError("there is no {}, and weft does not create Hugging Face's tokenizers", file);
  writeOutput(file, format == VocabularyFormat::sentencePiece
                        ? learnPieces(file, lines, options)
                        : formatTokens(frequentWords(lines, options), format));
}

void listWords(const Options& options) {
  ProtectedFiles(options).requireOutputs(options);
  const WordListOptions list(options);
  const std::string& output = list.output;
  if (formatOf(output) == VocabularyFormat::sentencePiece) {
    createVocabulary(output, list.texts, {.size = list.size});
    return;
  }
  const bool named = !isStream(output);
  const VocabularyFormat format = named ? formatOf(output) : VocabularyFormat::yaml;
  writeOutput(output, [&](const Writer& write) {
    write(formatTokens(frequentWords(linesOfFiles(list.texts), {.size = list.size}), format));
  });
}

}  // namespace weft::nmt
