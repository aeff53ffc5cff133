// The files in which Hugging Face says more about a vocabulary that lies beside them.
#pragma once

#include <string>
#include <vector>

#include "store/json_config.h"
#include "store/tokenizer_names.h"
#include "tokens/added_tokens.h"

namespace weft::nmt {

/// tokenizer_config.json over special_tokens_map.json.
JsonConfig tokenizerConfigOf(const std::string& vocabulary);
/// The token that a key such as `eos_token` names, or nothing.
std::string namedToken(const JsonConfig& config, const std::string& key);
/// The special tokens that have no role, such as languages.
std::vector<std::string> extraSpecialTokens(const JsonConfig& config);
/// Those of the config, and of added_tokens.json.
std::vector<AddedToken> addedTokensOf(const std::string& vocabulary, const JsonConfig& config);

}  // namespace weft::nmt
