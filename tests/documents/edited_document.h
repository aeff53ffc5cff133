// Translations that a test spells out.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "documents/document.h"

namespace weft::test {

/// The document with these translations of its first segments. In them, `@0` to `@9` stand for a
/// segment's marks.
inline std::string translatedAs(nmt::DocumentReader* read, const std::string& source,
                                const std::vector<std::string>& texts,
                                const nmt::DocumentOptions& options = {"file"}) {
  const auto document = read(source, options);
  std::vector<nmt::Segment> translations = document->segments;
  for (size_t i = 0; i < texts.size(); ++i) {
    const nmt::Segment& segment = document->segments.at(i);
    nmt::Segment& own = translations[i] = {};
    for (std::string_view rest = texts[i]; !rest.empty(); rest.remove_prefix(1)) {
      if (rest.size() < 2 || rest[0] != '@' || rest[1] < '0' || rest[1] > '9') {
        own.text += rest[0];
        continue;
      }
      rest.remove_prefix(1);
      const nmt::Mark& mark = segment.marks.at(rest[0] - '0');
      own.marks.push_back({mark.kind, own.text.size(), mark.length, mark.id});
      own.text += segment.text.substr(mark.at, mark.length);
    }
  }
  return document->write(translations);
}

inline std::string timesOver(const std::string& text, size_t count) {
  std::string result;
  for (size_t i = 0; i < count; ++i) result += text;
  return result;
}

using Outlines = std::vector<std::string>;

}  // namespace weft::test
