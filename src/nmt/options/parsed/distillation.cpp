#include "options/parsed/distillation.h"

#include <fmt/format.h>

#include <algorithm>

#include "options/flags.h"
#include "options/parsed/corpus.h"
#include "options/parsed/tokens.h"
#include "options/student.h"
#include "options/yaml.h"

namespace weft::nmt {
namespace {

/// Sets those of `from` that the user has given and that `isWanted`.
template <class Predicate>
void handOver(const Options& from, Options& to, const Predicate& isWanted) {
  for (const Flag& flag : allFlags()) {
    const std::string name(flag.name);
    if ((flag.commands & kDistil) != 0 && isWanted(flag) && from.has(name))
      to.set(name, from.getList<std::string>(name));
  }
}

Options teacherOptionsOf(const Options& options) {
  Options teacher(Command::translate);
  if (const auto config = options.get<std::string>("teacher-config"); !config.empty())
    teacher.loadConfig(config);
  handOver(options, teacher,
           [](const Flag& flag) { return flag.role == Role::carried || flag.name == "seed"; });
  for (const auto& [own, name] : {std::pair("teacher", "models"),
                                  {"teacher-vocabs", "vocabs"},
                                  {"teacher-gemm-type", "gemm-type"}}) {
    if (options.has(own)) teacher.set(name, options.getList<std::string>(own));
  }
  if (!teacher.has("models"))
    throwError("option 'teacher' needs a model: a file, a folder or an archive");
  if (!teacher.has("gemm-type") && !teacher.has("precision") && !teacher.has("fp16"))
    teacher.set("gemm-type", options.get<std::string>("teacher-gemm-type"));
  // Its warnings of single lines become the counts of dropped pairs.
  return teacher.set("quiet", true).set("log", "");
}

Options trainingOptionsOf(const Options& options) {
  Options training(Command::train);
  handOver(options, training, [](const Flag& flag) {
    return flag.role != Role::carried && flag.name != "train-sets" && flag.name != "columns" &&
           findFlag(Command::train, flag.name);
  });
  training.set("model", options.get<std::string>("model"));
  const auto vocabularies = options.getList<std::string>("vocabs");
  const bool isShared = vocabularies.empty() || vocabularies.front() == vocabularies.back();
  return withStudentShape(training, options.get<std::string>("shape"), isShared);
}

std::string textToDistil(const Options& options) {
  const auto files = options.getList<std::string>("train-sets");
  if (files.size() != 1)
    throwError(
        "option 'train-sets' (-t) takes one file, in the source language, but has {}; the teacher "
        "writes the other side",
        files.size());
  return files[0];
}

}  // namespace

DistillationOptions::DistillationOptions(const Options& options)
    : teacher(teacherOptionsOf(options)),
      training(trainingOptionsOf(options)),
      devices(training),
      log(options),
      text(textToDistil(options)),
      student(options.get<std::string>("model")),
      columns(columnsOf(options)),
      vocabularies(options.getList<std::string>("vocabs")),
      newVocabulary{.size = std::ranges::max(tableRows(options, 2)),
                    .maxLines = options.get<size_t>("sentencepiece-max-lines"),
                    .sentencePieceFlags = options.get<std::string>("sentencepiece-options")},
      recombinations(options.get<size_t>("recombine")),
      hasValidationSets(!options.getList<std::string>("valid-sets").empty()),
      startsAnew(options.get<bool>("no-reload")) {
  if (!vocabularies.empty()) vocabularies = filePair(vocabularies, "vocabs", 2);
  if (training.get<std::string>("type") == "lm-transformer")
    throwError("a student translates, so its type cannot be lm-transformer");
  const Options usual(Command::train);
  for (const Flag& flag : allFlags()) {
    const std::string name(flag.name);
    const bool shapesStudent = flag.role == Role::architecture || name == "sentencepiece-options" ||
                               name == "sentencepiece-max-lines";
    if ((flag.commands & kTrain) == 0 || !shapesStudent) continue;
    if (const auto values = training.getList<std::string>(name);
        values != usual.getList<std::string>(name))
      inputs["--" + name] = fmt::to_string(fmt::join(values, " "));
  }
  inputs["--recombine"] = std::to_string(recombinations);
  if (hasValidationSets) inputs["the use of --valid-sets"] = "true";
}

Options DistillationOptions::teacherOn(DeviceId device, size_t threads) const {
  Options own = teacher;
  if (device.type == DeviceType::gpu)
    return own.set("devices", std::to_string(device.no)).set("cpu-threads", 0.);
  return own.set("cpu-threads", std::to_string(devices.threads > 0 ? devices.threads : threads));
}

std::string settingsOfTeacher(const Options& options) {
  const Options usual(Command::translate);
  return emitOptions(options, [&](const Flag& flag) {
    const std::string name(flag.name);
    const bool counts = flag.section == Section::search || flag.section == Section::text ||
                        flag.role == Role::architecture || name == "gemm-type" ||
                        name == "precision";
    return counts && flag.domain.kind != Kind::path &&
           options.getList<std::string>(name) != usual.getList<std::string>(name);
  });
}

}  // namespace weft::nmt
