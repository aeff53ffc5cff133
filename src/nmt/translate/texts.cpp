#include "translate/texts.h"

#include <fmt/format.h>

#include "text/tokens.h"
#include "translate/passages.h"
#include "translate/pivoting.h"

namespace weft::nmt {
namespace {

void addToWhole(Translation& whole, const Translation& own, size_t line) {
  whole.logProbability += own.logProbability;
  whole.score += own.score;
  for (const std::string& warning : own.warnings)
    whole.warnings.push_back(fmt::format("line {}: {}", line, warning));
}

}  // namespace

Translation translationOf(Result result) {
  result.translation.text = std::move(result.restored.segment.text);
  result.translation.spans = std::move(result.restored.spans);
  return std::move(result.translation);
}

ParallelReader::Form formOfLines(const Request& request) {
  return request.options.isWrapped ? ParallelReader::Form::wrapped : ParallelReader::Form::lines;
}

ParallelReader::Block columnsOf(const Request& request, DocumentFile file, size_t fields) {
  ParallelReader reader(std::move(file.name), std::move(file.bytes), fields, formOfLines(request));
  ParallelReader::Block columns(fields);
  for (ParallelReader::Row row; reader.next(row);) {
    for (size_t i = 0; i < fields; ++i) columns[i].push_back(composed(row[i]));
  }
  return columns;
}

std::vector<std::vector<Translation>> translateLines(const Request& request,
                                                     const std::vector<std::string>& lines,
                                                     const std::vector<std::string>& prefixes,
                                                     const Wanted& wanted, const Poll& poll) {
  std::vector<Passage> passages;
  passages.reserve(lines.size());
  for (size_t i = 0; i < lines.size(); ++i)
    passages.push_back(
        passageOfLine(request, lines[i], prefixes.empty() ? "" : prefixes[i], i + 1));
  std::vector<std::vector<Translation>> all;
  all.reserve(lines.size());
  for (std::vector<Result>& results :
       translateThrough(request, std::move(passages), wanted, poll)) {
    std::vector<Translation>& own = all.emplace_back();
    for (Result& result : results) own.push_back(translationOf(std::move(result)));
  }
  return all;
}

std::vector<Translation> translateDocuments(const Request& request, DocumentReader* read,
                                            std::vector<DocumentFile> files, const Poll& poll,
                                            const std::function<void(size_t)>& onStart) {
  if (request.system.files.piecesOut) throwError("no-spm-decode is for lines, not for a document");
  std::vector<UPtr<Document>> documents;
  std::vector<Passage> passages;
  for (auto& [name, bytes] : files) {
    documents.push_back(
        read(std::move(bytes), {name, request.last().framing->targetTag(), request.options.columns,
                                request.framing->sourceTag()}));
    for (const Segment& segment : documents.back()->segments) passages.push_back({segment});
  }
  if (onStart) onStart(passages.size());
  std::vector<std::vector<Result>> results =
      translateThrough(request, std::move(passages), {.tokens = false}, poll);
  std::vector<Translation> all;
  for (auto next = results.begin(); const UPtr<Document>& document : documents) {
    Translation& whole = all.emplace_back();
    std::vector<Segment> segments;
    for (const Segment& source : document->segments) {
      auto& [own, restored] = next++->front();
      addToWhole(whole, own, source.line);
      segments.push_back(std::move(restored.segment));
    }
    whole.text = document->write(segments);
  }
  return all;
}

Translation translateDocument(const Request& request, DocumentReader* read, DocumentFile file,
                              const Poll& poll, const std::function<void(size_t)>& onStart) {
  if (read) {
    std::vector<DocumentFile> files;
    files.push_back(std::move(file));
    return std::move(translateDocuments(request, read, std::move(files), poll, onStart)[0]);
  }
  const std::vector<std::string> lines = columnsOf(request, std::move(file), 1)[0];
  Translation whole;
  for (size_t line = 0;
       const auto& own : translateLines(request, lines, {}, {.tokens = false}, poll)) {
    whole.text.append(own[0].text) += '\n';
    addToWhole(whole, own[0], ++line);
  }
  return whole;
}

}  // namespace weft::nmt
