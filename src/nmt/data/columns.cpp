#include "data/columns.h"

#include <algorithm>

#include "options/values.h"
#include "system/system.h"
#include "text/files.h"

namespace weft::nmt {

Columns::Columns(const Options& options, const std::string& name)
    : files(options.getList<std::string>(name)) {
  const bool isTraining = options.command() == Command::train && name == "train-sets";
  const bool readsTsv = options.get<bool>("tsv") || options.getList<std::string>("train-sets") ==
                                                        std::vector<std::string>{"stdin"};
  if (readsTsv && files.empty() && name == "train-sets") files = {"stdin"};
  const bool isTsv = readsTsv && files.size() == 1;
  // An empty translation of an empty line gets its score, at the end of two files too.
  if (options.command() == Command::score && !isTsv) form = ParallelReader::Form::lines;
  const size_t sides = textCount(options);
  if (isTsv) {
    fields = sides;
  } else {
    files = filePair(options, name);
    if (files[0] == files[1]) files.pop_back();
    target = files.size() - 1;
  }

  for (const auto& [option, column] :
       {std::pair("guided-alignment", &alignment), {"data-weighting", &weights}}) {
    const std::string value = isTraining ? options.get<std::string>(option) : "";
    if (value.empty() || value == "none") continue;
    if (!isTsv) {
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
  if (!isTsv) return;

  std::vector<size_t> texts;
  for (size_t field = 0; field < fields; ++field) {
    if (field != alignment && field != weights) texts.push_back(field);
  }
  if (texts.size() != sides)
    throwError("options 'guided-alignment' and 'data-weighting' need a field each, from 0 to {}",
               fields - 1);
  source = texts.front();
  target = texts.back();
  if (const auto given = options.get<size_t>("tsv-fields");
      name == "train-sets" && given != 0 && given != fields)
    throwError("option 'tsv-fields' is {}, but the other options make it {}", given, fields);
}

bool Columns::canBeReadAgain() const {
  return std::ranges::all_of(
      files, [](const std::string& file) { return file != "stdin" && isRegularFile(file); });
}

}  // namespace weft::nmt
