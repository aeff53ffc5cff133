// What the tests of HTML, XML, XLIFF and Word share.
#pragma once

#include <zip.h>

#include <string>
#include <utility>
#include <vector>

#include "mock_translation.h"

namespace weft::test {

using Outlines = std::vector<std::string>;

inline std::string hostileMarkup(std::string_view /*text*/) { return "<i>&\"']]>\x01\xEF\xBF\xBF"; }

inline std::string timesOver(size_t count, std::string_view text) {
  std::string all;
  while (count-- > 0) all += text;
  return all;
}

/// The document with its first segment translated as `outline` says. There a digit stands for the
/// mark with that index.
inline std::string rearranged(nmt::DocumentReader* read, const std::string& source,
                              std::string_view outline) {
  const auto document = read(source, {"file"});
  std::vector<nmt::Segment> translations = document->segments;
  const nmt::Segment original = std::exchange(translations.at(0), {});
  for (nmt::Segment& own = translations[0]; const char c : outline) {
    if (c < '0' || c > '9') {
      own.text += c;
      continue;
    }
    const nmt::Mark& mark = original.marks.at(c - '0');
    own.marks.push_back({mark.kind, own.text.size(), mark.length, mark.id});
    own.text += original.text.substr(mark.at, mark.length);
  }
  return document->write(translations);
}

/// A zip archive of these names and contents.
inline std::string zipOf(const std::vector<std::pair<std::string, std::string>>& members) {
  zip_source_t* buffer = zip_source_buffer_create(nullptr, 0, 0, nullptr);
  zip_t* archive = zip_open_from_source(buffer, ZIP_TRUNCATE, nullptr);
  zip_source_keep(buffer);
  for (const auto& [name, bytes] : members)
    zip_file_add(archive, name.c_str(), zip_source_buffer(archive, bytes.data(), bytes.size(), 0),
                 0);
  zip_close(archive);
  zip_stat_t whole{};
  zip_source_stat(buffer, &whole);
  std::string output(whole.size, '\0');
  zip_source_open(buffer);
  zip_source_read(buffer, output.data(), output.size());
  zip_source_free(buffer);
  return output;
}

inline std::string docxOf(const std::string& body) {
  return zipOf({{"word/document.xml", "<w:document>" + body + "</w:document>"}});
}

}  // namespace weft::test
