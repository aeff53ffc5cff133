#include "api/documents.h"

#include <algorithm>

#include "detection.h"
#include "documents/formats.h"
#include "messages.h"

namespace weft::server {

std::vector<std::string_view> acceptedSuffixes() {
  std::vector<std::string_view> suffixes = nmt::documentSuffixes();
  suffixes.insert(suffixes.begin(), ".txt");
  return suffixes;
}

void Survey::count(size_t lines) {
  lines_ += lines;
  if (lines_ > mostLines_)
    refuse(Status::tooLarge, "Invalid request: it has more than {} lines or segments", mostLines_);
}

void Survey::addLines(std::string_view text) {
  count(std::ranges::count(text, '\n') + (text.ends_with('\n') ? 0 : 1));
}

std::string Survey::add(std::string_view format, const std::string& name,
                        const std::string& bytes) {
  nmt::DocumentReader* read = nmt::readerOf(format);
  if (!read) {
    addLines(bytes);
    return bytes.substr(0, Detector::kSampleBytes);
  }
  const std::unique_ptr<nmt::Document> document = read(bytes, {name});
  count(document->segments.size());
  std::string sample;
  for (const nmt::Segment& segment : document->segments) {
    if (sample.size() >= Detector::kSampleBytes) break;
    segment.visit([&](std::string_view text) { sample += text.substr(0, Detector::kSampleBytes); },
                  [](const nmt::Mark&) {});
    sample += '\n';
  }
  return sample;
}

}  // namespace weft::server
