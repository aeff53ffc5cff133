#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "documents/document.h"
#include "documents/wrapping.h"

namespace weft::nmt {

/// A document that is written by replacing ranges of its source, so that all else keeps its bytes.
class SplicedDocument : public Document {
 public:
  /// Gets the translations of the segments that were added with it.
  using Rendering = std::function<std::string(std::span<const Segment> translations)>;
  /// Appends text to the output in the form in which it is read as that text.
  using Escape = std::function<void(std::string& output, std::string_view text)>;
  /// Gives a range of the source, with the changes that lie strictly inside it.
  using Copy = std::function<std::string(size_t start, size_t end)>;
  using CopyingRendering =
      std::function<std::string(std::span<const Segment> translations, const Copy& copy)>;

  explicit SplicedDocument(std::string source) : source_(std::move(source)) {}

  const std::string& source() const { return source_; }
  /// From 1. It is quick for places that ascend.
  size_t lineAt(size_t place);

  /// Stores markup, and gives the id for its mark.
  size_t markup(std::string written);
  /// The escaped text, with that markup for its marks.
  std::string render(const Segment& segment, const Escape& escape) const;

  /// These three take ranges that do not overlap, in any order. The first leaves the range alone if
  /// the translations equal the segments, unless it is empty.
  void translate(size_t start, size_t end, std::vector<Segment> own, Rendering rendering);
  /// The same with one segment, which is rendered as above. `breaks` are as for `wrapped`.
  void translate(size_t start, size_t end, Segment segment, Escape escape,
                 std::vector<LineBreak> breaks = {});
  void replace(size_t start, size_t end, std::string by);
  /// As the first, but other ranges may lie inside the markup that the rendering copies, as an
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
  std::vector<std::string> markup_;
  std::vector<Splice> splices_;
  size_t counted_ = 0;
  size_t line_ = 1;
};

}  // namespace weft::nmt
