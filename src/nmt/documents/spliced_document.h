#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "documents/document.h"
#include "documents/errors.h"

namespace weft::nmt {

/// A document that is written by replacing ranges of its source, so that all else keeps its bytes.
class SplicedDocument : public Document {
 public:
  /// Gets the translations of the segments that were added with it.
  using Rendering = std::function<std::string(std::span<const Segment> translations)>;
  /// Gives a range of the source, with the changes that lie strictly inside it.
  using Copy = std::function<std::string(size_t start, size_t end)>;
  using CopyingRendering =
      std::function<std::string(std::span<const Segment> translations, const Copy& copy)>;

  SplicedDocument(std::string source, std::string name)
      : source_(std::move(source)), name_(std::move(name)) {}

  const std::string& source() const { return source_; }
  const std::string& name() const { return name_; }
  /// From 1. It is quick for places that ascend.
  size_t lineAt(size_t place);
  /// Throws an Error with the line of that place.
  template <class... Args>
  [[noreturn]] void rejectAt(size_t place, std::string_view cause, const Args&... arguments) {
    rejectDocument(name_, lineAt(place), cause, arguments...);
  }

  /// Has the range replaced by the rendering of the translations of `own`. If those equal their
  /// segments, a range that is not empty keeps its bytes. Ranges may be added in any order, but
  /// must not overlap.
  void translate(size_t start, size_t end, std::vector<Segment> own, Rendering rendering);
  void replace(size_t start, size_t end, std::string by);
  /// As `translate`, but other ranges may lie inside the markup that the rendering copies, as an
  /// attribute does in a tag of a sentence.
  void enclose(size_t start, size_t end, std::vector<Segment> own, CopyingRendering rendering);

  std::string write(const std::vector<Segment>& translations) const override;

 private:
  struct Splice {
    size_t start, end, firstSegment, segments;
    CopyingRendering rendering;
  };

  /// `inside` holds the splices that start in the range, and `all` those of the document, in order.
  std::string spliced(size_t start, size_t end, std::span<const Splice* const> inside,
                      std::span<const Splice* const> all,
                      std::span<const Segment> translations) const;

  std::string source_;
  std::string name_;
  std::vector<Splice> splices_;
  size_t counted_ = 0;
  size_t line_ = 1;
};

}  // namespace weft::nmt
