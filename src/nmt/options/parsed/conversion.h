// The options of the commands that run no model: `convert`, `inspect` and `vocab`.
#pragma once

#include <string>
#include <vector>

#include "options/parsed/logging.h"
#include "weft/type.h"

namespace weft::nmt {

struct ConversionOptions {
  /// From the user's own options, before a model has added any.
  explicit ConversionOptions(const Options& given);

  LogOptions log;
  std::string from, to;
  /// Whether it is the shortlist that goes there, and not the model.
  bool dumpsShortlist;
  /// An .npz or a .bin, and not a folder.
  bool writesFile = false;
  /// int8 stands for both of weft's own compact forms.
  Type type = Type::float32;
  bool hasFourBits = false;
  bool namesVocabularies, namesShortlist;
  bool isForFirefox;
  /// For Firefox's form, the files of each text. The second is optional.
  std::vector<std::string> calibrationText, validationText;
};

struct InspectionOptions {
  explicit InspectionOptions(const Options& options) : output(options.get<std::string>("output")) {}

  std::string output;
};

struct WordListOptions {
  explicit WordListOptions(const Options& options);

  std::vector<std::string> texts;
  std::string output;
  /// 0 keeps all.
  size_t size;
};

}  // namespace weft::nmt
