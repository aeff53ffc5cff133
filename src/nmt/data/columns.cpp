#include "data/columns.h"

#include <algorithm>
#include <tuple>

#include "options/parsed/tokens.h"
#include "options/values.h"
#include "text/file_kinds.h"
#include "text/files.h"
#include "weft/error.h"

namespace weft::nmt {

Columns::Columns(const CorpusFiles& corpus, size_t sides) : files(corpus.files) {
  if (!corpus.alignment.empty() && sides == 1)
    throwError("option 'guided-alignment' needs a model with a source");
  MemoryOptions wanted{corpus.sourceLanguage, corpus.targetLanguage, corpus.columns};
  const bool isAnnotated = !corpus.alignment.empty() || !corpus.weights.empty();
  if (corpus.takesMemories && sides == 2 && areMemories(files, wanted, corpus.isTsv)) {
    if (isAnnotated)
      throwError(
          "{} is read as a translation memory, which has no lines for 'guided-alignment' or "
          "'data-weighting' to go by; give plain text, or --tsv without a header",
          files[0]);
    memories = std::move(wanted);
    fields = 2;
    target = 1;
    return;
  }
  if (corpus.hasBlankEnd) form = ParallelReader::Form::lines;
  if (corpus.isTsv) {
    fields = sides;
  } else {
    for (const std::string& file : files) requireKind(file, FileRole::text);
    files = filePair(files, corpus.option, sides);
    if (files[0] == files[1]) files.pop_back();
    target = files.size() - 1;
  }

  for (const auto& [option, value, column] :
       {std::tuple("guided-alignment", corpus.alignment, &alignment),
        {"data-weighting", corpus.weights, &weights}}) {
    if (value.empty()) continue;
    if (!corpus.isTsv) {
      *column = files.size();
      files.push_back(value);
      continue;
    }
    const double field = parseNumber(value).value_or(-1);
    if (field != 0 && field != 1 && field != 2 && field != 3)
      throwError("option '{}' takes a field's number, from 0, for TSV, not '{}'", option, value);
    *column = static_cast<size_t>(field);
    ++fields;
  }
  if (!corpus.isTsv) return;

  std::vector<size_t> texts;
  for (size_t field = 0; field < fields; ++field) {
    if (field != alignment && field != weights) texts.push_back(field);
  }
  if (texts.size() != sides)
    throwError("options 'guided-alignment' and 'data-weighting' need a field each, from 0 to {}",
               fields - 1);
  source = texts.front();
  target = texts.back();
  if (corpus.fields != 0 && corpus.fields != fields)
    throwError("option 'tsv-fields' is {}, but the other options make it {}", corpus.fields,
               fields);
}

ParallelReader Columns::open(std::vector<std::string>* summaries) const {
  if (!memories) return ParallelReader(files, fields, form);
  std::string lines;
  for (const std::string& file : files) {
    const Memory memory = readMemory(file, *memories);
    for (const MemoryPair& pair : memory.pairs) lines += pair.source + '\t' + pair.target + '\n';
    if (summaries) summaries->push_back(memory.summary);
  }
  return {files[0], std::move(lines), fields, form};
}

bool Columns::canBeReadAgain() const {
  return std::ranges::all_of(
      files, [](const std::string& file) { return file != "stdin" && isRegularFile(file); });
}

}  // namespace weft::nmt
