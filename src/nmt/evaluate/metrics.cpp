#include "weft/nmt/metrics.h"

#include "evaluate/bleu_tokenizers.h"
#include "evaluate/corpus_metric.h"

namespace weft::nmt {

double bleu(const TextLines& translations, const TextLines& references, bool tokenizes) {
  const CorpusMetric metric{CorpusMetric::Kind::bleu,
                            std::string(tokenizes ? bleuTokenizerFor(references) : "none")};
  return metric.score(sumOf(metric.count(translations, {references})));
}

double chrf(const TextLines& translations, const TextLines& references) {
  const CorpusMetric metric{CorpusMetric::Kind::chrf};
  return metric.score(sumOf(metric.count(translations, {references})));
}

}  // namespace weft::nmt
