#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "text/segment.h"

namespace weft::nmt {

/// Of a file, and of all that is unpacked from one.
constexpr size_t kMaxDocumentBytes = size_t{256} << 20;
/// Of elements, and of Markdown's blocks and spans.
constexpr size_t kMaxDocumentNesting = 512;

struct DocumentOptions {
  /// What errors call the file. They start with `NAME:LINE: `.
  std::string name;
  /// A BCP 47 tag, for a document that declares its language. If it is empty, that stays as it is.
  std::string targetLanguage;
  /// The columns of a table to translate, by number from 1 or by heading. None stands for all.
  std::vector<std::string> columns;
  /// If it is known. An element that declares it is translated, whatever the root declares.
  std::string sourceLanguage;
};

/// A file that has been taken apart into the segments to translate, and all the rest.
class Document {
 public:
  virtual ~Document() = default;
  /// The file with a translation in the place of each segment. Whatever text those have, it stays
  /// text. A segment that is its own translation keeps its bytes.
  virtual std::string write(const std::vector<Segment>& translations) const = 0;

  std::vector<Segment> segments;
};

/// Throws an Error for a file that is malformed or beyond the limits.
using DocumentReader = std::unique_ptr<Document>(std::string bytes, const DocumentOptions& options);

DocumentReader readHtml, readXml, readXliff, readDocx;
DocumentReader readMarkdown, readSrt, readVtt, readPo, readTsv;

/// How many bytes `readDocx` would unpack and parse.
size_t markupSizeOfDocx(std::string_view bytes, const std::string& name);

}  // namespace weft::nmt
