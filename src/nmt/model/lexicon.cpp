#include "model/lexicon.h"

#include <algorithm>

#include "weft/operators.h"

namespace weft::nmt {

bool isLanguageModel(const Options& options) {
  return options.get<std::string>("type") == "lm-transformer";
}

Expr EmbeddingTable::matrix(const Ptr<ExpressionGraph>& graph) const {
  return graph->param(name, {words, width}, inits::glorotUniform(false, true));
}

OutputLayer OutputLayer::restrictedTo(const std::vector<Word>& shortlist) const {
  const Expr chosen = rows(matrix, shortlist);
  chosen->setMemoize(true);  // so that it is packed once, in the precision of the other weights
  return {chosen, bias ? cols(bias, shortlist) : nullptr};
}

Expr OutputLayer::logits(const Expr& hidden) const {
  return bias ? affine(hidden, matrix, bias, false, true) : dot(hidden, matrix, false, true);
}

Lexicon::Lexicon(const Options& options, const std::string& outputName)
    : bias(options.get<bool>("output-omit-bias") ? "" : outputName + "_b") {
  std::vector<int> words = options.getList<int>("dim-vocabs");
  if (isLanguageModel(options) && !words.empty()) words = {words[0], words[0]};
  if (words.size() != 2 || words[0] == 0 || words[1] == 0) {
    throwError("option 'dim-vocabs' must give the sizes of the source and target vocabularies");
  }
  const bool tieAll = options.get<bool>("tied-embeddings-all");
  const bool tieSides = tieAll || options.get<bool>("tied-embeddings-src");
  if (tieSides && words[0] != words[1]) {
    throwError("tied embeddings need vocabularies of one size, not {} and {}", words[0], words[1]);
  }
  const int width = options.get<int>("dim-emb");
  source = {tieSides ? "Wemb" : "encoder_Wemb", words[0], width};
  output = target = {tieSides ? "Wemb" : "decoder_Wemb", words[1], width};
  if (!tieAll && !options.get<bool>("tied-embeddings")) output.name = outputName + "_Wt";
  source.isOutputToo = source.name == output.name;
  target.isOutputToo = target.name == output.name;
  if (options.command() == Command::train) {
    source.dropout = options.get<float>("dropout-src");
    target.dropout = options.get<float>("dropout-trg");
  }
}

OutputLayer Lexicon::outputLayer(const Ptr<ExpressionGraph>& graph) const {
  const Expr matrix = output.matrix(graph);
  return {matrix, bias.empty() ? nullptr : graph->param(bias, {1, output.words}, inits::zeros())};
}

std::vector<IndexType> positionsOf(const std::vector<IndexType>& lengths) {
  std::vector<IndexType> positions;
  for (const IndexType length : lengths) {
    for (IndexType position = 0; position < length; ++position) positions.push_back(position);
  }
  return positions;
}

std::vector<Word> previousWords(const Sentences& sentences) {
  std::vector<Word> previous = sentences.words();
  std::rotate(previous.begin(), previous.end() - 1, previous.end());
  return previous;
}

Expr dropShared(const Expr& x, float rate, const std::vector<IndexType>& positions, int width) {
  if (rate == 0 || !x->graph()->isTraining()) return x;
  const int longest = static_cast<int>(std::ranges::max(positions)) + 1;
  return x * rows(x->graph()->dropoutMask(rate, {longest, width}), positions);
}

Expr checkpointed(const Expr& x) { return x->graph()->isCheckpointing() ? checkpoint(x) : x; }

// Reading the output layer's form is slower, which pays where a second copy would count.
Expr lookUp(const Expr& table, const std::vector<Word>& words, bool isOutputToo) {
  constexpr int64_t kLarge = 1 << 22;
  const Expr indices = table->graph()->indices(words);
  return isOutputToo && table->shape().elements<int64_t>() > kLarge ? packedRows(table, indices)
                                                                    : rows(table, indices);
}

Expr embedWords(const Ptr<ExpressionGraph>& graph, const EmbeddingTable& table,
                const std::vector<Word>& words, const std::vector<IndexType>& positions,
                float scale, bool startsBlank) {
  std::vector<float> scales;
  scales.reserve(positions.size());
  for (const IndexType position : positions)
    scales.push_back(startsBlank && position == 0 ? 0 : scale);
  const Expr column = graph->constant({static_cast<int>(positions.size()), 1},
                                      inits::fromVector(std::move(scales)));
  const Expr factors = dropShared(column, table.dropout, positions, 1);
  return lookUp(table.matrix(graph), words, table.isOutputToo) * factors;
}

}  // namespace weft::nmt
