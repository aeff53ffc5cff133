// Scores of translations against one reference each, from 0 to 100, as sacreBLEU 2 gives them.
#pragma once

#include <string>
#include <vector>

namespace weft::nmt {

/// With case, the tokenizer `13a` and exponential smoothing. Each character of Chinese, Japanese
/// and Thai is a word, as in Marian. Without `tokenizes`, words are what white space separates.
double bleu(const std::vector<std::string>& translations,
            const std::vector<std::string>& references, bool tokenizes = true);

/// chrF2: runs of up to six characters, without white space.
double chrf(const std::vector<std::string>& translations,
            const std::vector<std::string>& references);

}  // namespace weft::nmt
