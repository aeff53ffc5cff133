// POST /translate
#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <map>
#include <span>

#include "api/documents.h"
#include "api/endpoints.h"
#include "api/languages.h"
#include "text/tokens.h"

namespace weft::server {
namespace {

constexpr size_t kMostAlternatives = 10;

/// What is translated by itself: a line of a text, or a whole text in HTML.
struct Piece {
  /// The place of its text in the list, and its line there, from 1.
  size_t text, line;
  bool endsText;
  std::string source;
  size_t language;
};

/// A piece's translation, and if alternatives are wanted its n-best list.
struct Outcome {
  nmt::Translation best;
  std::vector<nmt::Translation> others;
};

Json placeOf(const Piece& piece, const nmt::AlignedSpan& span) {
  return {{"line", piece.line},
          {"source", {span.source.start, span.source.end}},
          {"target", {span.target.start, span.target.end}}};
}

/// The translation of a text, or of a part of it in a stream.
struct Answer {
  void append(const Piece& piece, const Outcome& outcome) {
    const nmt::Translation& best = outcome.best;
    const std::string_view end = piece.endsText ? "" : "\n";
    text.append(best.text) += end;
    std::vector<std::string_view> wordings;
    for (const nmt::Translation& other : outcome.others) {
      // Such as one that is empty, or has changed a number.
      const bool isWorse = other.doubts.size() > best.doubts.size();
      if (!isWorse && other.text != best.text && std::ranges::count(wordings, other.text) == 0)
        wordings.emplace_back(other.text);
    }
    for (size_t i = 0; i < alternatives.size(); ++i)
      alternatives[i].append(i < wordings.size() ? wordings[i] : best.text) += end;
    for (const nmt::AlignedSpan& span : best.spansInCharacters(piece.source))
      spans.push_back(placeOf(piece, span));
    for (const nmt::Doubt& doubt : best.doubtsInCharacters(piece.source))
      warnings.emplace_back(placeOf(piece, doubt.sentence))["message"] = doubt.warning;
    // A document's have no place but their line, which they start with.
    for (size_t i = 0; best.doubts.empty() && i < best.warnings.size(); ++i)
      warnings.push_back({{"message", best.warnings[i]}});
  }

  std::string text;
  std::vector<std::string> alternatives;
  Json warnings = Json::array();
  Json spans = Json::array();
};

class TextRequest {
 public:
  TextRequest(Call& call, const Fields& fields)
      : call_(call),
        catalogue_(call.service.catalogue),
        texts_(fields.requiredTexts("q")),
        isList_(fields.isList("q")),
        choice_(catalogue_, fields),
        isHtml_(fields.text("format") == "html"),
        isStreamed_(fields.flag("stream")),
        hasSpans_(fields.flag("spans")),
        alternatives_(fields.count("alternatives", kMostAlternatives)),
        terms_(fields.terms("glossary")) {
    if (const std::string format = fields.text("format");
        !format.empty() && format != "text" && !isHtml_)
      throwError("{} format is not supported; choose text or html", nmt::excerpt(format));
    if (isStreamed_ && alternatives_ > 0)
      throwError("Invalid request: a stream has no alternatives");
    if (isHtml_ && hasSpans_) throwError("Invalid request: HTML has no spans");
    answers_.resize(texts_.size(), {.alternatives = std::vector<std::string>(alternatives_)});
  }

  Response run() {
    Survey survey(call_.service.limits);
    std::vector<std::string> samples(texts_.size());
    for (size_t i = 0; i < texts_.size(); ++i)
      samples[i] = survey.add(isHtml_ ? "html" : "text", nameOf(i), bytesOf(i));
    sources_ = choice_.sourcesOf(call_.service.detector, samples);
    std::vector<Piece> pieces;
    for (size_t i = 0; i < texts_.size(); ++i) addPieces(i, pieces);
    // A stream's first line comes at once, and its later ones fill batches.
    constexpr size_t kLargestWindow = 256;
    size_t window = isStreamed_ ? 1 : pieces.size();
    for (std::span<const Piece> rest = pieces; !rest.empty();) {
      const std::span<const Piece> own = rest.first(std::min(window, rest.size()));
      translateWindow(own);
      rest = rest.subspan(own.size());
      window = std::min(2 * window, kLargestWindow);
    }
    for (const std::string& text : texts_) call_.service.metrics.translatedBytes += text.size();
    return responseOf(isStreamed_ ? Json{{"done", true}} : whole());
  }

 private:
  std::string nameOf(size_t text) const { return isList_ ? fmt::format("q[{}]", text) : "q"; }

  /// A page may declare the encoding that it once had. A byte-order mark outranks that.
  static constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  bool getsMark(size_t text) const { return isHtml_ && !texts_[text].starts_with(kByteOrderMark); }
  std::string bytesOf(size_t text) const {
    return std::string(getsMark(text) ? kByteOrderMark : "") + texts_[text];
  }

  /// Null from a language to itself.
  nmt::Translator* translatorFrom(size_t source) {
    if (!translators_.contains(source)) {
      const Catalogue::Route route = catalogue_.route(source, choice_.target);
      translators_[source] = route.empty()
                                 ? nullptr
                                 : std::make_unique<nmt::Translator>(catalogue_.translator(
                                       route, {isHtml_ ? "html" : "", hasSpans_}, terms_));
    }
    return translators_[source].get();
  }

  void addPieces(size_t text, std::vector<Piece>& pieces) {
    const size_t source = sources_[text].language;
    const nmt::Translator* own = translatorFrom(source);
    if (isHtml_ || (!own && choice_.source))
      return pieces.push_back({text, 1, true, bytesOf(text), source});
    // With a line break added, one at the text's end is followed by an empty line, and so stays.
    std::vector<std::string> lines =
        (own ? *own : catalogue_.firstModel()).linesOf(nameOf(text), texts_[text] + '\n');
    for (size_t i = 0; i < lines.size(); ++i) {
      call_.poll();
      const size_t language =
          choice_.source || lines.size() == 1
              ? source
              : call_.service.detector.sourceOfLine(lines[i], source, choice_.target);
      pieces.push_back({text, i + 1, i + 1 == lines.size(), std::move(lines[i]), language});
    }
  }

  void translateWindow(std::span<const Piece> pieces) {
    std::map<size_t, std::vector<std::string>> lines;
    for (const Piece& piece : pieces) lines[piece.language].push_back(piece.source);
    std::map<size_t, std::deque<Outcome>> outcomes;
    for (const auto& [source, own] : lines) outcomes[source] = translate(source, own);
    for (const Piece& piece : pieces) {
      std::deque<Outcome>& own = outcomes[piece.language];
      if (getsMark(piece.text)) own.front().best.text.erase(0, kByteOrderMark.size());
      answers_[piece.text].append(piece, own.front());
      own.pop_front();
      if (!isStreamed_) continue;
      Json event = take(piece.text, !answers_[piece.text].warnings.empty());
      event["index"] = piece.text;
      call_.stream(lineOf(event));
    }
  }

  std::deque<Outcome> translate(size_t source, const std::vector<std::string>& lines) {
    std::deque<Outcome> outcomes(lines.size());
    nmt::Translator* translator = translatorFrom(source);
    if (!translator) {
      for (size_t i = 0; i < lines.size(); ++i) outcomes[i].best.text = lines[i];
      return outcomes;
    }
    const Catalogue::Route route = catalogue_.route(source, choice_.target);
    // A wider beam may find another best, so it gives nothing but the alternatives.
    const bool needsWiderBeam = alternatives_ >= catalogue_.beamSizeOf(route);
    if (alternatives_ > 0 && !isHtml_) {
      const Catalogue::Variant wider{.beamSize = alternatives_ + 1};
      auto lists =
          needsWiderBeam
              ? catalogue_.translator(route, wider, terms_).translateNBest(lines, call_.poll)
              : translator->translateNBest(lines, call_.poll);
      for (size_t i = 0; i < lines.size(); ++i) outcomes[i] = {lists[i][0], std::move(lists[i])};
      if (!needsWiderBeam) return outcomes;
    }
    std::vector<nmt::Translation> best = translator->translate(lines, {}, call_.poll);
    for (size_t i = 0; i < lines.size(); ++i) outcomes[i].best = std::move(best[i]);
    return outcomes;
  }

  /// The fields of a text's answer so far, which starts afresh.
  Json take(size_t text, bool hasWarnings) {
    Answer answer = std::exchange(answers_[text], {});
    std::erase(answer.alternatives, answer.text);
    Json fields{{"translatedText", std::move(answer.text)}};
    if (alternatives_ > 0) fields["alternatives"] = std::move(answer.alternatives);
    if (!choice_.source) fields["detectedLanguage"] = jsonOf(catalogue_, sources_[text]);
    if (hasWarnings) fields["warnings"] = std::move(answer.warnings);
    if (hasSpans_) fields["spans"] = std::move(answer.spans);
    return fields;
  }

  /// For a list, each field is a list.
  Json whole() {
    const bool hasWarnings =
        std::ranges::any_of(answers_, [](const Answer& own) { return !own.warnings.empty(); });
    if (!isList_) return take(0, hasWarnings);
    Json lists;
    for (size_t text = 0; text < texts_.size(); ++text) {
      Json own = take(text, hasWarnings);
      for (auto& [name, value] : own.get_ref<Json::object_t&>())
        lists[name].push_back(std::move(value));
    }
    return lists;
  }

  Call& call_;
  const Catalogue& catalogue_;
  std::vector<std::string> texts_;
  bool isList_;
  LanguageChoice choice_;
  bool isHtml_, isStreamed_, hasSpans_;
  size_t alternatives_;
  std::vector<nmt::Term> terms_;
  std::vector<Source> sources_;
  std::map<size_t, std::unique_ptr<nmt::Translator>> translators_;
  std::vector<Answer> answers_;
};

}  // namespace

Response translateTexts(Call& call) {
  Service& service = call.service;
  const Turns::Turn turn(service.turns, call.request.body.size(), call.poll);
  const Fields fields(call.request, service.limits.texts);
  service.access.requireKey(call.request, fields.text("api_key"));
  return TextRequest(call, fields).run();
}

}  // namespace weft::server
