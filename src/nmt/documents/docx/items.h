// The content of a Word paragraph as a flat list.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "documents/xml/tree.h"

namespace weft::nmt {

struct WordRange {
  bool operator==(const WordRange&) const = default;

  size_t start = 0, end = 0;
};

/// A child of a run, an element beside the runs, or one end of an element around runs.
struct WordItem {
  enum class Role {
    other,
    /// Of a bookmark, a comment or the like. A comment's reference has to follow its end.
    rangeStart,
    rangeEnd,
    rangeReference,
    fieldBegin,
    fieldCode,
    fieldSeparator,
    fieldEnd,
  };

  bool isRangeEdge() const { return role >= Role::rangeStart && role <= Role::rangeReference; }

  /// None for text.
  std::optional<Mark::Kind> kind;
  WordRange range;
  /// The start tag and the properties of its run. Empty if it is in none.
  WordRange run;
  /// What a reader sees of it, or a field's code.
  std::string text;
  /// The same for runs that look the same.
  size_t format = 0;
  Role role = Role::other;
  /// The same for the edges of one range.
  std::string rangeName;
  /// Where the element starts that holds it or its run.
  size_t parent = 0;
  /// How many items make one mark with it, as those of a field do.
  size_t extent = 1;
};

/// The place after its start tag and its properties.
size_t wordBodyStartOf(const XmlNode& element);

/// Leaves out what is void once the text changes: proofing marks, soft hyphens and page positions.
std::vector<WordItem> wordItemsOf(std::string_view source, const XmlNode& paragraph);

}  // namespace weft::nmt
