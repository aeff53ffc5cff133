// The stages between the teacher's translations and the student's training. Each does nothing if
// its files are there.
#pragma once

#include <string>
#include <vector>

#include "distil/sentences.h"
#include "distil/work_folder.h"

namespace weft::nmt {

/// Writes the sound pairs of those sentences as the corpus, and the held-out ones beside it.
void selectPairs(const WorkFolder& work, const std::string& translations,
                 const SourceSentences& sentences, Log& log);

/// Learns one vocabulary for both sides. A size of 0 stands for one that suits the corpus.
void learnStudentVocabulary(const WorkFolder& work, NewVocabularyOptions options, Log& log);

/// Writes the alignment of the corpus's tokens. Returns how many tokens its source side has.
uint64_t alignCorpus(const WorkFolder& work, const std::vector<std::string>& vocabularies,
                     Log& log);

}  // namespace weft::nmt
