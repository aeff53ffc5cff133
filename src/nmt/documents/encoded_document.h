// Files that say which encoding they have, as HTML and XML do.
#pragma once

#include <string>
#include <string_view>

#include "documents/spliced_document.h"

namespace weft::nmt {

/// The encoding's name that follows `key`, as in `encoding="latin1"`, or nothing.
std::string encodingAfter(std::string_view key, std::string_view tag);

/// Has its source in UTF-8, and is written in the file's encoding, with character references for
/// what that lacks.
class EncodedDocument : public SplicedDocument {
 public:
  /// A byte-order mark overrides `declared`. Without either, the file must be UTF-8.
  EncodedDocument(const std::string& bytes, const std::string& declared, const std::string& name);

  /// Whether every character can be written as itself.
  bool isUnicode() const { return encoding_.starts_with("utf-"); }
  std::string write(const std::vector<Segment>& translations) const override;

 private:
  std::string encoding_;
  /// Unless it is UTF-8. Some encodings have several ways to write a character.
  std::string original_;
};

}  // namespace weft::nmt
