// What must hold for any document that is read, and for any prose that is cut into sentences.
#pragma once

#include <cstdlib>
#include <iostream>
#include <memory>
#include <string>
#include <vector>

#include "documents/formats.h"
#include "documents/stored_zip.h"
#include "prose/protection.h"
#include "prose/sentence_cutter.h"
#include "text/characters.h"
#include "text/tokens.h"
#include "weft/error.h"

namespace weft::test {

inline void abortUnless(bool holds, std::string_view fault) {
  if (holds) return;
  std::cerr << fault << '\n';
  std::abort();
}

inline bool liesOnCharacters(nmt::Span span, std::string_view text) {
  const auto isBoundary = [&](size_t at) {
    return at == text.size() || (at < text.size() && !nmt::isContinuationByte(text[at]));
  };
  return span.start <= span.end && isBoundary(span.start) && isBoundary(span.end);
}

inline void checkSegment(const nmt::Segment& segment) {
  abortUnless(nmt::isUtf8(segment.text), "a segment is not UTF-8");
  size_t done = 0;
  size_t depth = 0;
  for (const nmt::Mark& mark : segment.marks) {
    abortUnless(mark.at >= done, "marks are out of order");
    abortUnless(liesOnCharacters({mark.at, mark.end()}, segment.text), "a mark is misplaced");
    done = mark.end();
    if (mark.kind == nmt::Mark::Kind::open) ++depth;
    if (mark.kind == nmt::Mark::Kind::close) abortUnless(depth-- > 0, "a pair is not opened");
  }
  abortUnless(depth == 0, "a pair is not closed");
}

inline void cutProse(nmt::Segment segment) {
  if (!nmt::isUtf8(segment.text)) return;
  static const nmt::Protection protection({}, false);
  protection.mark(segment);
  checkSegment(segment);
  const nmt::SentenceCutter::Setup setup{&nmt::SentenceRules::of(""), 16,
                                         [](std::string_view part) { return part.size(); }};
  nmt::SentenceCutter cutter(segment, setup);
  size_t done = 0;
  while (const std::optional<nmt::Slice> slice = cutter.next()) {
    abortUnless(slice->span.start >= done, "slices overlap or are out of order");
    abortUnless(liesOnCharacters(slice->span, segment.text), "a slice is misplaced");
    abortUnless(slice->firstMark <= slice->endMark && slice->endMark <= segment.marks.size(),
                "a slice has marks that its segment lacks");
    done = slice->span.end;
    for (const nmt::Mark& mark : slice->marks())
      abortUnless(mark.at >= slice->span.start && mark.end() <= done,
                  "a mark is outside its slice");
  }
}

/// With characters that most formats have to escape after each run of text.
inline nmt::Segment withChangedText(const nmt::Segment& segment) {
  nmt::Segment changed;
  segment.visit([&](std::string_view text) { changed.text.append(text).append(" <ü> & \"'\\*%"); },
                [&](const nmt::Mark& mark) {
                  changed.marks.push_back({mark.kind, changed.text.size(), mark.length, mark.id});
                  changed.text.append(segment.text, mark.at, mark.length);
                });
  return changed;
}

/// Only the first reading may throw an Error. For `docx`, the bytes are its document.xml.
inline void readAndWriteDocument(std::string_view format, const std::string& bytes) {
  nmt::DocumentReader* read = nmt::readerOf(format);
  const nmt::DocumentOptions options{"file", "de"};
  const std::unique_ptr<nmt::Document> document =
      read(format == "docx" ? storedZipOf({{"word/document.xml", bytes}}) : bytes, options);
  std::vector<nmt::Segment> translations;
  for (const nmt::Segment& segment : document->segments) {
    checkSegment(segment);
    cutProse(segment);
    translations.push_back(withChangedText(segment));
  }
  try {
    read(document->write(translations), options);
  } catch (const Error& error) {
    abortUnless(false, formatMessage("the translation is no document: {}", error.what()));
  }
}

}  // namespace weft::test
