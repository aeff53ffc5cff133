// Stand-ins for a translator, to test the formats without a model.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "documents/document.h"

namespace weft::test {

/// The document once `change` has been applied to each run of text between marks.
inline std::string rewritten(nmt::DocumentReader* read, const std::string& source,
                             const std::function<std::string(std::string_view)>& change,
                             const nmt::DocumentOptions& options = {"file"}) {
  const auto document = read(source, options);
  std::vector<nmt::Segment> translations;
  for (const nmt::Segment& segment : document->segments) {
    nmt::Segment& own = translations.emplace_back();
    segment.visit([&](std::string_view text) { own.text += change(text); },
                  [&](const nmt::Mark& mark) {
                    own.marks.push_back({mark.kind, own.text.size(), mark.length, mark.id});
                    own.text += segment.text.substr(mark.at, mark.length);
                  });
  }
  return document->write(translations);
}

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

inline std::string unchanged(std::string_view text) { return std::string(text); }

inline std::string inCapitals(std::string_view text) {
  std::string result(text);
  for (char& c : result) c = c >= 'a' && c <= 'z' ? static_cast<char>(c - 'a' + 'A') : c;
  return result;
}

inline std::string hostileMarkup(std::string_view /*text*/) { return "<i>&\"']]>\x01\xEF\xBF\xBF"; }

inline std::string timesOver(size_t count, std::string_view text) {
  std::string all;
  while (count-- > 0) all += text;
  return all;
}

using Outlines = std::vector<std::string>;

/// Each segment's text, with `[` and `]` for a pair, `^` for a point, `|` for a divider and `#` for
/// what is kept.
inline Outlines outlines(nmt::DocumentReader* read, const std::string& source,
                         const nmt::DocumentOptions& options = {"file"}) {
  const auto document = read(source, options);
  Outlines all;
  for (const nmt::Segment& segment : document->segments) {
    std::string& own = all.emplace_back();
    segment.visit([&](std::string_view text) { own += text; },
                  [&](const nmt::Mark& mark) { own += "[]^|#"[static_cast<int>(mark.kind)]; });
  }
  return all;
}

}  // namespace weft::test
