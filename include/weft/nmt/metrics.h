// Scores of translations against one reference each, from 0 to 100, as sacreBLEU 2 gives them.
#pragma once

#include <string>
#include <vector>

namespace weft::nmt {

/// With case, exponential smoothing and the tokenizer `13a`, or for references in Chinese `zh`, and
/// in other scripts without spaces `char`. Without `tokenizes`, white space separates the words.
double bleu(const std::vector<std::string>& translations,
            const std::vector<std::string>& references, bool tokenizes = true);

/// chrF2: runs of up to six characters, without white space.
double chrf(const std::vector<std::string>& translations,
            const std::vector<std::string>& references);

}  // namespace weft::nmt
