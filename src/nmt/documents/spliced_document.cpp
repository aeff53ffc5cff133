#include "documents/spliced_document.h"

#include <algorithm>
#include <utility>

namespace weft::nmt {

size_t SplicedDocument::lineAt(size_t place) {
  const auto [first, last] = std::minmax(place, counted_);
  const size_t breaks =
      std::ranges::count(std::string_view(source_).substr(first, last - first), '\n');
  line_ = place < counted_ ? line_ - breaks : line_ + breaks;
  counted_ = place;
  return line_;
}

void SplicedDocument::enclose(size_t start, size_t end, std::vector<Segment> own,
                              CopyingRendering rendering) {
  splices_.push_back({start, end, segments.size(), own.size(), std::move(rendering)});
  for (Segment& segment : own) segments.emplace_back(std::move(segment)).line = lineAt(start);
}

void SplicedDocument::translate(size_t start, size_t end, std::vector<Segment> own,
                                Rendering rendering) {
  enclose(start, end, std::move(own),
          [rendering = std::move(rendering)](std::span<const Segment> translations, const Copy&) {
            return rendering(translations);
          });
}

void SplicedDocument::replace(size_t start, size_t end, std::string by) {
  translate(start, end, {}, [by = std::move(by)](std::span<const Segment>) { return by; });
}

std::string SplicedDocument::write(const std::vector<Segment>& translations) const {
  std::vector<const Splice*> ordered;
  ordered.reserve(splices_.size());
  for (const Splice& splice : splices_) ordered.push_back(&splice);
  std::ranges::stable_sort(ordered, {},
                           [](const Splice* s) { return std::pair(s->start, s->end); });
  return spliced(0, source_.size(), ordered, ordered, translations);
}

std::string SplicedDocument::spliced(size_t start, size_t end,
                                     std::span<const Splice* const> inside,
                                     std::span<const Splice* const> all,
                                     std::span<const Segment> translations) const {
  const Copy copy = [&](size_t from, size_t to) {
    const auto first = std::ranges::upper_bound(all, from, {}, &Splice::start);
    const auto last = std::ranges::lower_bound(first, all.end(), to, {}, &Splice::start);
    return spliced(from, to, {first, last}, all, translations);
  };
  std::string output;
  size_t done = start;
  for (const Splice* splice : inside) {
    if (splice->start < done || splice->end > end) continue;
    const auto ownOf = [&](std::span<const Segment> each) {
      return each.subspan(splice->firstSegment, splice->segments);
    };
    if (splice->start < splice->end && splice->segments > 0 &&
        std::ranges::equal(ownOf(translations), ownOf(segments)))
      continue;
    output.append(source_, done, splice->start - done) +=
        splice->rendering(ownOf(translations), copy);
    done = splice->end;
  }
  return output.append(source_, done, end - done);
}

}  // namespace weft::nmt
