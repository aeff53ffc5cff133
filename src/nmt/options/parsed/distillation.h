// The options of `distil`, which are shared out between the teacher and the student's training.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "options/parsed/devices.h"
#include "options/parsed/logging.h"
#include "weft/nmt/vocabulary.h"

namespace weft::nmt {

/// What a student depends on, by the names that a message gives to its parts.
using StudentInputs = std::map<std::string, std::string>;

struct DistillationOptions {
  explicit DistillationOptions(const Options& options);

  /// For one worker, which has that many threads unless the user has said otherwise.
  Options teacherOn(DeviceId device, size_t threads) const;

  /// Of `translate`.
  Options teacher;
  /// Of `train`: what the user has given, and the student's shape. It has no corpus yet.
  Options training;
  DeviceOptions devices;
  LogOptions log;
  std::string text, student;
  /// Of a text that is a table.
  std::vector<std::string> columns;
  /// The user's own for the student, if any, and how one is learnt otherwise.
  std::vector<std::string> vocabularies;
  NewVocabularyOptions newVocabulary;
  size_t recombinations;
  bool hasValidationSets, startsAnew;
  /// Those that are options.
  StudentInputs inputs;
};

/// The options of a loaded teacher that can change a translation, apart from its files.
std::string settingsOfTeacher(const Options& options);

}  // namespace weft::nmt
