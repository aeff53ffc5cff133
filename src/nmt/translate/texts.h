// Lines and documents, as passages to translate.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "documents/document.h"
#include "translate/request.h"

namespace weft::nmt {

/// Of a line.
Translation translationOf(Result result);

/// The translations of each line, the best first. There is a prefix for each, or none at all.
std::vector<std::vector<Translation>> translateLines(const Request& request,
                                                     const std::vector<std::string>& lines,
                                                     const std::vector<std::string>& prefixes,
                                                     const Wanted& wanted, const Poll& poll);

struct DocumentFile {
  /// What errors call it.
  std::string name;
  std::string bytes;
};

ParallelReader::Form formOfLines(const Request& request);
/// All lines of a text as `weft translate` reads them, cut into so many fields.
ParallelReader::Block columnsOf(const Request& request, DocumentFile file, size_t fields);

/// The segments of all share batches. `onStart` is told how many there are. Each warning of a whole
/// file starts with its line, here and in the next function.
std::vector<Translation> translateDocuments(const Request& request, DocumentReader* read,
                                            std::vector<DocumentFile> files, const Poll& poll,
                                            const std::function<void(size_t)>& onStart = {});

/// Without a reader it is a file of lines.
Translation translateDocument(const Request& request, DocumentReader* read, DocumentFile file,
                              const Poll& poll, const std::function<void(size_t)>& onStart = {});

}  // namespace weft::nmt
