#pragma once

#include <string>

#include "options/protected_files.h"
#include "weft/nmt/translator.h"

namespace weft::nmt {

/// What the stages need to know of a teacher.
struct TeacherFacts {
  /// Of its files' contents and its settings.
  std::string checksum;
  /// Either is empty if it is not known.
  std::string sourceLanguage, targetLanguage;

  static auto members(auto& self) {
    return std::tie(self.checksum, self.sourceLanguage, self.targetLanguage);
  }
};

struct Teacher {
  Translator translator;
  TeacherFacts facts;
};

/// Adds the model's files to the `inputs`. Only with `readsChecksum` do the facts have a true one.
Teacher openTeacher(const Options& options, bool readsChecksum, ProtectedFiles& inputs);

}  // namespace weft::nmt
