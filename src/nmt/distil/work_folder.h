#pragma once

#include <string>
#include <vector>

#include "options/parsed/distillation.h"

namespace weft::nmt {

/// The files that the stages hand on, in `STUDENT.distil/`. Each appears once it is whole, so a
/// stage whose last file exists is done. Only the teacher's translations grow line by line.
struct WorkFolder {
  explicit WorkFolder(const std::string& model) : student(model), folder(model + ".distil") {}

  /// Makes the folder if it is missing.
  void open() const;
  /// All files but the translations.
  std::vector<std::string> files() const;
  /// Each teacher has its own, so that trying another loses nothing.
  std::string translationsBy(const std::string& teacher) const {
    return folder + "/translations." + teacher + ".tsv";
  }

  /// Throws if there is a student that was made from other inputs.
  void requireOwnStudent(const StudentInputs& inputs) const;
  /// Removes what was made from other inputs, the student included, and records these.
  void startFrom(const StudentInputs& inputs) const;

  std::string student, folder;
  /// The student needs it, so it lies outside the folder, which may be deleted in the end.
  std::string vocabulary = student + ".vocab.spm";
  std::string record = folder + "/inputs.yml";
  std::string sentences = folder + "/sentences.txt";
  std::string validSource = folder + "/valid.src", validTarget = folder + "/valid.trg";
  std::string source = folder + "/train.src", target = folder + "/train.trg";
  std::string tokens = folder + "/train.tokens", alignment = folder + "/train.align";

 private:
  std::vector<std::string> derivedFiles() const;
  std::vector<std::string> changesSinceRecord(const StudentInputs& inputs) const;
};

}  // namespace weft::nmt
