#include "weft/nmt/translator.h"

#include <fmt/format.h>

#include <deque>
#include <functional>

#include "documents/formats.h"
#include "options/protected_files.h"
#include "text/glossary_file.h"
#include "text/output.h"
#include "translate/line_scores.h"
#include "translate/output_lines.h"
#include "translate/passages.h"
#include "translate/texts.h"

namespace weft::nmt {
namespace {

using Lines = std::vector<std::string>;

Ptr<const Glossary> glossaryOf(std::vector<Term> terms) {
  return terms.empty() ? nullptr : New<const Glossary>(std::move(terms));
}

Ptr<const Glossary> glossaryIn(const std::string& file) {
  return file.empty() ? nullptr : glossaryOf(readGlossary(file));
}

DocumentReader* readerFor(const Request& request, const std::string& file) {
  return readerOf(request.options.format.empty() ? formatOfFile(file) : request.options.format);
}

std::string answer(const Request& request, const Poll& poll, const LineJob::Block& block) {
  const TranslationOptions& options = request.options;
  const Wanted wanted{options.isNBest ? request.last().search->beamSize : 1,
                      options.fields.wantsAlignment() || options.fields.wantsWordScores,
                      options.printsJson};
  const auto translations =
      translateLines(request, block[0], block.size() > 1 ? block[1] : Lines(), wanted, poll);
  std::string output;
  for (size_t i = 0; i < translations.size(); ++i) {
    const size_t number = request.job->linesBefore() + i;
    if (options.logsTranslations)
      request.job->log().record(
          fmt::format("Best translation {} : {}", number, translations[i][0].text));
    appendOutput(output, options, number, block[0][i], translations[i]);
  }
  return output;
}

void requireOneModel(const Request& request, const char* action) {
  if (request.next) throwError("a translator that pivots cannot {}", action);
}

/// Like `first`, and followed by `last` after all that follow it now.
Ptr<const Request> chained(const Request* first, Ptr<const Request> last) {
  if (!first) return last;
  const auto own = New<Request>(first->job, first->options, first->glossary, first);
  own->next = chained(first->next.get(), std::move(last));
  return own;
}

}  // namespace

struct Translator::State {
  State(Ptr<const Options> all, Ptr<LineJob> job, TranslationOptions own,
        Ptr<const Glossary> glossary, const Request* like = nullptr)
      : unparsed(std::move(all)),
        request(std::move(job), std::move(own), std::move(glossary), like) {
    if (like) request.next = like->next;
  }

  Ptr<State> withGlossary(Ptr<const Glossary> glossary) const {
    return New<State>(unparsed, request.job, request.options, std::move(glossary), &request);
  }

  /// What `with` starts from.
  Ptr<const Options> unparsed;
  Request request;

  Wanted wanted(size_t translations) const {
    return {translations, true, request.options.search->alignment || request.options.printsJson};
  }
};

struct TranslationStream::State {
  Ptr<const Request> request;
  Wanted wanted;
  std::deque<UPtr<PendingPassage>> passages;
  size_t lines = 0;
};

TranslationStream::TranslationStream(UPtr<State> state) : state_(std::move(state)) {}
TranslationStream::TranslationStream(TranslationStream&&) noexcept = default;
TranslationStream& TranslationStream::operator=(TranslationStream&&) noexcept = default;
TranslationStream::~TranslationStream() = default;

void TranslationStream::add(const std::string& line) {
  const Request& request = *state_->request;
  state_->passages.push_back(std::make_unique<PendingPassage>(
      request, passageOfLine(request, line, "", ++state_->lines), state_->wanted));
}

size_t TranslationStream::pending() const { return state_->passages.size(); }

bool TranslationStream::isReady() const {
  return pending() > 0 && state_->passages.front()->searches().hasEnded();
}

Translation TranslationStream::next(const Poll& poll) {
  if (pending() == 0) throwError("the stream has no line left to translate");
  while (!state_->passages.front()->searches().hasEnded(kPollPeriod)) {
    if (poll) poll();
  }
  const UPtr<PendingPassage> first = std::move(state_->passages.front());
  state_->passages.pop_front();
  first->searches().get();
  return translationOf(std::move(first->results()[0]));
}

Translator::Translator(const Options& options) {
  const auto job = New<LineJob>(System::open(options, Command::translate));
  const TranslationOptions own(job->system().options, job->system().rules);
  state_ =
      New<State>(New<const Options>(job->system().options), job, own, glossaryIn(own.glossary));
}

Translator::Translator(Ptr<State> state) : state_(std::move(state)) {}
Translator::Translator(Translator&&) noexcept = default;
Translator& Translator::operator=(Translator&&) noexcept = default;
Translator::~Translator() = default;

Translator Translator::with(const Options& changes) const {
  requireCommand(changes, Command::translate);
  const Request& request = state_->request;
  const auto all = New<const Options>(withChanges(*state_->unparsed, changes));
  const TranslationOptions own(*all, request.system.rules);
  const Ptr<const Glossary> glossary =
      namesGlossary(changes) ? glossaryIn(own.glossary) : request.glossary;
  return Translator(New<State>(all, request.job, own, glossary, &request));
}

Translator Translator::withGlossary(std::vector<Term> terms) const {
  return Translator(state_->withGlossary(glossaryOf(std::move(terms))));
}

Translator Translator::withTerms(std::vector<Term> terms) const {
  const Ptr<const Glossary>& own = state_->request.glossary;
  return Translator(
      state_->withGlossary(terms.empty() ? own : New<const Glossary>(std::move(terms), own)));
}

Translator Translator::then(const Translator& next) const {
  const Request& request = state_->request;
  const Ptr<State> both = state_->withGlossary(request.glossary);
  both->request.next = chained(request.next.get(), {next.state_, &next.state_->request});
  return Translator(both);
}

const Options& Translator::options() const { return *state_->unparsed; }
const Lines& Translator::warnings() const { return state_->request.system.warnings; }

std::vector<LanguagePairs> Translator::languages() const {
  const Request& request = state_->request;
  requireOneModel(request, "list its languages");
  return request.framing->languages(request.system.text);
}

const Vocabulary& Translator::sourceVocabulary() const { return state_->request.system.source; }
const Vocabulary& Translator::targetVocabulary() const {
  return state_->request.last().system.target;
}

std::vector<Translation> Translator::translate(const Lines& lines, const Lines& prefixes,
                                               const Poll& poll) {
  const Request& request = state_->request;
  if (!prefixes.empty() && prefixes.size() != lines.size())
    throwError("{} lines have {} prefixes", lines.size(), prefixes.size());
  if (DocumentReader* read = readerOf(request.options.format)) {
    if (!prefixes.empty()) throwError("a document takes no prefix");
    std::vector<DocumentFile> files;
    files.reserve(lines.size());
    for (const std::string& bytes : lines)
      files.push_back({fmt::format("document {}", files.size() + 1), bytes});
    return translateDocuments(request, read, std::move(files), poll);
  }
  std::vector<Translation> best;
  best.reserve(lines.size());
  for (std::vector<Translation>& own :
       translateLines(request, lines, prefixes, state_->wanted(1), poll))
    best.push_back(std::move(own[0]));
  return best;
}

TranslationStream Translator::stream() const {
  if (readerOf(state_->request.options.format))
    throwError("a stream is of lines, not of documents");
  requireOneModel(state_->request, "stream");
  return TranslationStream(std::make_unique<TranslationStream::State>(
      TranslationStream::State{{state_, &state_->request}, state_->wanted(1)}));
}

std::vector<std::vector<Translation>> Translator::translateNBest(const Lines& lines,
                                                                 const Poll& poll) {
  const Request& request = state_->request;
  if (readerOf(request.options.format)) throwError("a document has no n-best list");
  return translateLines(request, lines, {}, state_->wanted(request.last().search->beamSize), poll);
}

Lines Translator::translateFile(const std::string& input, const std::string& output,
                                const Poll& poll) {
  ProtectedFiles inputs(*state_->unparsed);
  inputs.add(input);
  inputs.requireUnread(output);
  requireWritable(output);
  // A document's limit does not hold for a file of lines.
  std::string bytes =
      readerFor(state_->request, input) ? readDocumentBytes(input) : readText(input, SIZE_MAX);
  Translation whole = translateDocument(input, std::move(bytes), poll);
  writeOutput(output, whole.text);
  return std::move(whole.warnings);
}

Translation Translator::translateDocument(const std::string& name, std::string bytes,
                                          const Poll& poll) {
  const Request& request = state_->request;
  return nmt::translateDocument(request, readerFor(request, name), {name, std::move(bytes)}, poll);
}

std::vector<Score> Translator::score(const Lines& sources, const Lines& targets, const Poll& poll) {
  const Request& request = state_->request;
  requireOneModel(request, "score");
  return scoreLines(*request.job, *request.framing, sources, targets,
                    request.options.search->alignment, poll);
}

void Translator::run() {
  const Request& request = state_->request;
  const TranslationOptions& options = request.options;
  const size_t fields = options.isTsv ? 2 : 1;
  if (options.input.size() * fields != (options.forcesPrefixes ? 2 : 1))
    throwError("option 'input' needs {}, but has {}",
               options.forcesPrefixes ? "two files, the text and its prefixes" : "one file",
               options.input.size());
  LineJob& job = *request.job;
  if (DocumentReader* read = readerFor(request, options.input[0])) {
    if (options.isNBest || options.forcesPrefixes || options.printsJson)
      throwError(
          "n-best, force-decode and jsonl are for lines, but {} is read as a document; --format "
          "text reads its lines",
          options.input[0]);
    return job.writeWhole([&](const auto& onStart) {
      const std::string& file = options.input[0];
      return nmt::translateDocument(request, read, {file, readDocumentBytes(file)}, {}, onStart)
          .text;
    });
  }
  job.stream(ParallelReader(options.input, fields, formOfLines(request)),
             std::bind_front(answer, std::cref(request), Poll()));
}

Lines Translator::linesOf(const std::string& name, std::string input) const {
  return std::move(columnsOf(state_->request, {name, std::move(input)}, 1)[0]);
}

std::string Translator::outputFor(const std::string& name, std::string input, const Poll& poll) {
  const Request& request = state_->request;
  if (DocumentReader* read = readerOf(request.options.format))
    return nmt::translateDocument(request, read, {name, std::move(input)}, poll).text;
  if (request.options.forcesPrefixes && !request.options.isTsv)
    throwError("option 'force-decode' needs --tsv here, as the prefixes have no file of their own");
  return answer(request, poll,
                columnsOf(request, {name, std::move(input)}, request.options.isTsv ? 2 : 1));
}

}  // namespace weft::nmt
