// The whole text layer and the real search, over a model that does what a test says.
#pragma once

#include <functional>
#include <numeric>

#include "documents/formats.h"
#include "support/fixture.h"
#include "translate/texts.h"

namespace weft::test {

/// What a model writes for a source, and for each of its bytes the source's byte that it attends
/// to.
struct Script {
  std::string text;
  std::vector<size_t> origins;
};
using Behaviour = std::function<Script(const std::string& source)>;

inline Script copying(const std::string& source) {
  Script script{source, std::vector<size_t>(source.size())};
  std::iota(script.origins.begin(), script.origins.end(), 0);
  return script;
}

/// Moves each letter on by 13, but for the X of a stand-in.
inline std::string rotated(std::string text) {
  for (char& c : text) {
    const char first = c >= 'a' ? 'a' : 'A';
    if (std::isalpha(c) != 0 && c != 'X' && c != 'K')
      c = static_cast<char>(first + (c - first + 13) % 26);
  }
  return text;
}

inline Script rotating(const std::string& source) { return copying(rotated(source)); }

/// Turns the order of the words around too.
inline Script reversing(const std::string& source) {
  Script script;
  for (size_t end = source.size(); end != std::string::npos;) {
    const size_t space = source.rfind(' ', end - 1);
    for (size_t at = space + 1; at < end; ++at) {
      script.text += rotated({source[at]});
      script.origins.push_back(at);
    }
    end = space;
    if (end == std::string::npos) break;
    script.text += ' ';
    script.origins.push_back(space);
  }
  return script;
}

inline Behaviour saying(const std::string& text) {
  return [text](const std::string&) { return Script{text, std::vector<size_t>(text.size())}; };
}

/// Its vocabulary has a token for each character, after a first one for a space.
class MockModel : public nmt::Model {
 public:
  MockModel(nmt::Vocabulary vocabulary, Behaviour behaviour)
      : vocabulary_(std::move(vocabulary)), behaviour_(std::move(behaviour)) {}

  Expr logits(const Ptr<ExpressionGraph>&, const nmt::SentencePairs&) const override {
    throwError("it only decodes");
  }

  std::vector<Expr> attention(const Ptr<ExpressionGraph>& graph,
                              const nmt::SentencePairs& pair) const override {
    const std::vector<size_t> origins = behaviour_(vocabulary_.decode(pair.source[0])).origins;
    const size_t width = pair.source[0].size();
    std::vector<float> weights(pair.target[0].size() * width);
    for (size_t t = 0; t < pair.target[0].size(); ++t)
      weights[t * width + (t > 0 && t <= origins.size() ? std::min(origins[t - 1] + 1, width - 1)
                                                        : width - 1)] = 1;
    return {matrixOf(graph, std::move(weights), width)};
  }

  UPtr<nmt::Decoder> startDecoding(const Ptr<ExpressionGraph>& graph,
                                   const nmt::DecodingRequest&) const override {
    return std::make_unique<Decoder>(*this, graph);
  }

 private:
  static Expr matrixOf(const Ptr<ExpressionGraph>& graph, std::vector<float> values, size_t width) {
    const Shape shape{static_cast<int>(values.size() / width), static_cast<int>(width)};
    return graph->constant(shape, inits::fromVector(std::move(values)));
  }

  /// It goes on with its script by position, and would rather end than leave it.
  struct Decoder : nmt::Decoder {
    Decoder(const MockModel& own, Ptr<ExpressionGraph> given)
        : model(own), graph(std::move(given)) {}

    Expr step(const std::vector<IndexType>& parents, const std::vector<nmt::Word>&,
              const nmt::Arrivals& arrivals) override {
      const nmt::Vocabulary& words = model.vocabulary_;
      std::vector<std::pair<Ptr<nmt::Sentence>, size_t>> next;
      next.reserve(parents.size() + arrivals.sources.size());
      for (const IndexType parent : parents)
        next.emplace_back(rows[parent].first, rows[parent].second + 1);
      for (size_t i = 0; i < arrivals.sources.size(); ++i)
        next.emplace_back(New<nmt::Sentence>(words.encode(
                              model.behaviour_(words.decode(arrivals.sources[i])).text)),
                          0);
      rows = std::move(next);
      std::vector<float> logits(rows.size() * words.rows(), -30);
      for (size_t row = 0; const auto& [script, position] : rows) {
        logits[row * words.rows() + words.endOfSentence()] = -20;
        logits[row++ * words.rows() + (*script)[std::min(position, script->size() - 1)]] = 0;
      }
      return matrixOf(graph, std::move(logits), words.rows());
    }

    const MockModel& model;
    Ptr<ExpressionGraph> graph;
    std::vector<std::pair<Ptr<nmt::Sentence>, size_t>> rows;
  };

  nmt::Vocabulary vocabulary_;
  Behaviour behaviour_;
};

/// The model knows ASCII's letters, digits and punctuation, but none of `<>{}\^~` and the backtick.
class Prose : public Scratch {
 protected:
  void SetUp() override {
    Scratch::SetUp();
    write("text",
          "abcdefghijklmnopqrstuvwxyz ABCDEFGHIJKLMNOPQRSTUVWXYZ 0123456789 "
          ".,;:!?'\"()[]-_/@#$%&*+=| €\n");
    nmt::createVocabulary("v.spm", {"text"},
                          {.sentencePieceFlags = "--model_type=char --character_coverage=1"});
    nmt::Trainer(
        nmt::Options::fromArguments(nmt::Command::train,
                                    {"-t", "text", "text", "-v", "v.spm", "v.spm", "--dim-emb", "8",
                                     "--transformer-dim-ffn", "8", "--after", "1u", "--quiet"}))
        .run();
    use(rotating);
  }

  void use(const Behaviour& behaviour, Lines flags = {}, const std::vector<nmt::Term>& terms = {}) {
    flags.insert(flags.begin(), {"-m", "model.npz", "-v", "v.spm", "v.spm", "-b", "1", "--quiet"});
    nmt::System system = nmt::System::open(
        nmt::Options::fromArguments(nmt::Command::translate, flags), nmt::Command::translate);
    system.ensemble[0].model = system.model = New<MockModel>(system.source, behaviour);
    const nmt::TranslationOptions options(system.options, system.rules);
    request =
        std::make_unique<nmt::Request>(New<nmt::LineJob>(std::move(system)), options,
                                       terms.empty() ? nullptr : New<const nmt::Glossary>(terms));
  }

  nmt::Translation whole(const std::string& line, const std::string& prefix = "") const {
    return translateLines(*request, {line}, {prefix}, {.spans = true}, {}).at(0).at(0);
  }

  std::string translated(const std::string& line) const {
    return translateLines(*request, {line}, {}, {}, {}).at(0).at(0).text;
  }

  std::string document(const std::string& format, const std::string& file) const {
    return translateDocuments(*request, nmt::readerOf(format), {{"file", file}}, {}).at(0).text;
  }

  UPtr<nmt::Request> request;
};

}  // namespace weft::test
