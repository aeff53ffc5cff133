#include "weft/nmt/evaluation.h"

#include <fmt/format.h>

#include <algorithm>

#include "evaluate/model_trial.h"
#include "log/log.h"
#include "options/protected_files.h"
#include "store/package.h"
#include "system/system.h"
#include "text/output.h"
#include "text/parallel_reader.h"
#include "text/tokens.h"

namespace weft::nmt {
namespace {

std::vector<TextLines> readInStep(const std::vector<std::string>& files) {
  ParallelReader reader(files, 1, ParallelReader::Form::lines);
  std::vector<TextLines> texts(files.size());
  for (ParallelReader::Row row; reader.next(row);) {
    for (size_t i = 0; i < row.size(); ++i) texts[i].push_back(std::move(row[i]));
  }
  return texts;
}

/// Such a text is scored as it is, or the scores would not be sacreBLEU's.
void warnOfForm(Log& log, const std::string& file, const TextLines& lines) {
  const auto isDecomposed = [](const std::string& line) { return composed(line) != line; };
  if (const auto count = std::ranges::count_if(lines, isDecomposed)) {
    log.warn(
        fmt::format("{} has {} lines that are not in Unicode's form NFC; their accents do not "
                    "match composed ones",
                    file, count));
  }
  const auto isTokenized = [](const std::string& line) { return line.ends_with(" ."); };
  if (2 * std::ranges::count_if(lines, isTokenized) > std::ssize(lines))
    log.warn(fmt::format("{} seems to be tokenized; published scores are of plain text", file));
}

}  // namespace

void evaluate(const Options& given) {
  requireCommand(given, Command::evaluate);
  const EvaluationOptions options(given);
  ProtectedFiles inputs(given);
  const ReadWatch watch = inputs.watch();
  inputs.requireOutputs(given);
  requireWritable(options.output);
  for (const std::string& model : options.models) requireModel(model);

  std::vector<std::string> files = options.references;
  files.insert(files.end(), options.translations.begin(), options.translations.end());
  const size_t scored = files.size();
  if (!options.models.empty()) files.push_back(options.source);
  if (std::ranges::count(files, "stdin") > 0 && ByteSource("stdin").isTerminal()) {
    throwError("name {}, or pipe it in", options.models.empty()
                                             ? "the translation to score with --input"
                                             : "the text to translate with --source");
  }
  std::vector<TextLines> texts = readInStep(files);
  if (std::ranges::all_of(texts[0], isBlank)) throwError("{} has no text", files[0]);

  Log log(options.log);
  std::vector<Contender> contenders;
  for (size_t i = 0; i < scored; ++i) {
    warnOfForm(log, files[i], texts[i]);
    if (i >= options.references.size()) contenders.push_back({files[i], std::move(texts[i])});
  }
  for (const std::string& model : options.models) {
    log.info(fmt::format("Translating {} lines with {}", texts.back().size(), model));
    contenders.push_back(
        tryModel(model, Options(options.translating).set("models", model), texts.back()));
  }
  texts.resize(options.references.size());

  const bool isOneFile = contenders.size() == 1 && options.models.empty();
  const Comparison comparison(std::move(contenders), texts, options.metrics);
  inputs.requireUnread(options.output);
  writeOutput(options.output, options.printsJson ? comparison.asJson()
                              : isOneFile        ? comparison.asLines()
                                                 : comparison.asTable());
}

}  // namespace weft::nmt
