#pragma once

#include <functional>
#include <string>

#include "weft/nmt/vocabulary.h"

namespace weft::nmt {

using LineUse = std::function<void(const std::string& line)>;
/// Goes through the lines of a text.
using LineWalk = std::function<void(const LineUse& use)>;

/// As `createVocabulary`, for text that is not simply in files.
void createVocabularyFrom(const std::string& file, const LineWalk& lines,
                          const NewVocabularyOptions& options);

}  // namespace weft::nmt
