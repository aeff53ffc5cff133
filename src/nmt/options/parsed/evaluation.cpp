#include "options/parsed/evaluation.h"

#include "options/flags.h"
#include "weft/error.h"

namespace weft::nmt {
namespace {

Options optionsOfModels(const Options& options) {
  Options own(Command::translate);
  for (const Flag& flag : allFlags()) {
    const std::string name(flag.name);
    const bool isHandedOn =
        (flag.commands & kTranslate) != 0 || name == "format" || name == "shortlist";
    if ((flag.commands & kEvaluate) != 0 && isHandedOn && options.has(name))
      own.set(name, options.getList<std::string>(name));
  }
  return own;
}

}  // namespace

EvaluationOptions::EvaluationOptions(const Options& options)
    : log(options),
      metrics{options.get<std::string>("tokenize"), options.get<bool>("lowercase"),
              options.get<size_t>("chrf-word-order"), options.get<size_t>("resamples")},
      references(options.getList<std::string>("references")),
      translations(options.getList<std::string>("input")),
      models(options.getList<std::string>("models")),
      source(options.get<std::string>("source")),
      translating(optionsOfModels(options)),
      output(options.get<std::string>("output")),
      printsJson(options.get<std::string>("output-format") == "json") {
  if (references.empty()) throwError("name the reference translation with -r");
  if (models.empty() && options.has("source"))
    throwError("option 'source' is for models to translate; name them with -m");
  if (models.empty()) return;
  if (!options.has("input")) translations.clear();
  // `weft translate` reads its source from --input.
  if (!translations.empty() && !options.has("source"))
    throwError(
        "name the text that the models translate with --source; --input is for translations");
}

}  // namespace weft::nmt
