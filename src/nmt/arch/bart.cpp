// fairseq's Transformers as Hugging Face has them: BART, mBART, and M2M-100, which NLLB-200 is too.
#include <algorithm>
#include <cmath>

#include "arch/hugging_face.h"
#include "model/transformer.h"
#include "store/tensors.h"
#include "text/tokens.h"
#include "tokens/tokenizer_files.h"

namespace weft::nmt {
namespace {

constexpr const char* kLogitsBias = "final_logits_bias";

// In the order of their ids, which the older tokenizers' files do not give.
constexpr std::string_view kMbartLanguages =
    "ar_AR cs_CZ de_DE en_XX es_XX et_EE fi_FI fr_XX gu_IN hi_IN it_IT ja_XX kk_KZ ko_KR lt_LT "
    "lv_LV my_MM ne_NP nl_XX ro_RO ru_RU si_LK tr_TR vi_VN zh_CN";
constexpr std::string_view kMoreOfMbart50 =
    "af_ZA az_AZ bn_IN fa_IR he_IL hr_HR id_ID ka_GE km_KH mk_MK ml_IN mn_MN mr_IN pl_PL ps_AF "
    "pt_XX sv_SE sw_KE ta_IN te_IN th_TH tl_XX uk_UA ur_PK xh_ZA gl_ES sl_SI";
constexpr std::string_view kM2mLanguages =
    "af am ar ast az ba be bg bn br bs ca ceb cs cy da de el en es et fa ff fi fr fy ga gd gl gu "
    "ha he hi hr ht hu hy id ig ilo is it ja jv ka kk km kn ko lb lg ln lo lt lv mg mk ml mn mr ms "
    "my ne nl no ns oc or pa pl ps pt ro ru sd si sk sl so sq sr ss su sv sw ta th tl tn tr uk ur "
    "uz vi wo xh yi yo zh zu";
constexpr std::string_view kWmt21Languages = "en ha is ja cs ru zh de";

/// Of `__de__`, `de_DE` or `deu_Latn`.
std::string_view fairseqLanguageOf(std::string_view token) {
  const auto isOf = [](std::string_view letters, char first, char last, size_t least, size_t most) {
    return letters.size() >= least && letters.size() <= most &&
           std::ranges::all_of(letters, [=](char c) { return c >= first && c <= last; });
  };
  const size_t bar = token.find('_');
  if (bar == std::string_view::npos || token.size() < 5) return {};
  if (token.starts_with("__") && token.ends_with("__")) {
    const std::string_view code = token.substr(2, token.size() - 4);
    return isOf(code, 'a', 'z', 2, 3) ? code : "";
  }
  const std::string_view rest = token.substr(bar + 1);
  const bool isScript =
      isOf(rest.substr(0, 1), 'A', 'Z', 1, 1) && isOf(rest.substr(1), 'a', 'z', 3, 3);
  return isOf(token.substr(0, bar), 'a', 'z', 2, 3) && (isScript || isOf(rest, 'A', 'Z', 2, 2))
             ? token
             : "";
}

TextForm fairseqTextForm(const StoredModel& stored, const Options& options, Word start) {
  const auto type = stored.config.value<std::string>("model_type");
  const auto files = options.getList<std::string>("vocabs");
  const std::string vocabulary = files.empty() ? "" : files[0];
  const JsonConfig tokenizer = tokenizerConfigOf(vocabulary);
  const auto kind = tokenizer.value<std::string>(
      "tokenizer_class", stored.config.value<std::string>("tokenizer_class", ""));
  const auto isUsual = [&](std::string_view name) { return kind.starts_with(name); };
  if (vocabulary.ends_with(".model") && !kind.empty() && !isUsual("MBart") && !isUsual("Nllb"))
    throwError(
        "{} alone does not give the ids of a {}; the folder needs its vocab.json or a "
        "tokenizer.json",
        vocabulary, kind);

  TextForm form{.layout = {.first = {"<s>", "<pad>", "</s>", "<unk>"}}, .start = start};
  if (type == "bart") return form;
  form.layout.languageOf = fairseqLanguageOf;
  std::vector<std::string>& last = form.layout.last;
  const auto add = [&](std::string_view codes, const std::string& around = "") {
    for (const std::string_view code : splitAt(codes, ' '))
      last.push_back(std::string(around).append(code).append(around));
  };
  const std::vector<std::string> extra = extraSpecialTokens(tokenizer);
  const auto codes = tokenizer.value<std::string>("language_codes", "");
  if (type == "mbart") {
    const bool hasFifty =
        isUsual("MBart50") || codes == "ML50" || std::ranges::count(extra, "sl_SI") > 0;
    add(kMbartLanguages);
    if (hasFifty) add(kMoreOfMbart50);
    add("<mask>");
    if (hasFifty) return form;
    form.endsInLanguage = form.startsFromLanguage = true;
    form.sourceLanguage = tokenizer.value<std::string>("src_lang", "en_XX");
    form.targetLanguage = tokenizer.value<std::string>("tgt_lang", "");
  } else if (vocabulary.ends_with("vocab.json")) {
    add(codes == "wmt21" ? kWmt21Languages : kM2mLanguages, "__");
  } else {
    std::ranges::copy_if(extra, std::back_inserter(last), [](const std::string& token) {
      return !fairseqLanguageOf(token).empty();
    });
    form.endsInLanguage = tokenizer.value<bool>("legacy_behaviour", false);
  }
  return form;
}

nn::TransformerConfig bartStack(const JsonConfig& config, const std::string& side,
                                const Options& options) {
  using Stage = nn::TransformerConfig::Stage;
  const auto type = config.value<std::string>("model_type");
  nn::TransformerConfig stack = fairseqStack(config, side, options);
  stack.firstPosition = 2;  // fairseq counts on from the id of <pad>
  if (type == "m2m_100") {
    stack.activation =
        activationOf(config, config.value<std::string>("activation_function", "relu"));
  } else {
    stack.positions = nn::TransformerConfig::Positions::learned;
    stack.positionRows += stack.firstPosition;
    stack.afterEmbeddings = {Stage::layerNorm, Stage::dropout};
  }
  if (type == "bart") return stack;
  stack.beforeSublayer = stack.afterLayers = {Stage::layerNorm};
  stack.afterSublayer = {Stage::dropout, Stage::residual};
  return stack;
}

ModelDescription describeBart(const StoredModel& given, const Options& options) {
  const JsonConfig& config = given.config;
  const bool isM2m = config.value<std::string>("model_type") == "m2m_100";
  // A model that was saved without its output layer has no prefix.
  StoredModel stored = given;
  for (io::LazyItem& item : stored.tensors) {
    if (!item.name.starts_with("model.") && item.name != kLogitsBias &&
        item.name != "lm_head.weight")
      item.name.insert(0, "model.");
  }
  ModelDescription description{.hasSpareRows = true};
  findTables(stored, "model.", true, config.value<bool>("tie_word_embeddings", true), description);
  Lexicon& lexicon = description.lexicon;
  for (const io::LazyItem& item : stored.tensors) {
    const auto has = [&](const char* part) { return item.name.find(part) != std::string::npos; };
    if (item.name == kLogitsBias) lexicon.bias = item.name;
    if (item.name == kLogitsBias || has("coder.layer") || (has("embed_positions") && !isM2m))
      description.parameters.push_back(item);
  }
  if (config.value<bool>("scale_embedding", isM2m))
    lexicon.scale = std::sqrt(static_cast<float>(lexicon.target.width));
  const int usual = config.count("decoder_start_token_id", config.count("eos_token_id", 2, 0), 0);
  const Word start =
      stored.generation.count("decoder_start_token_id", usual, 0, lexicon.target.words - 1);
  const nn::TransformerConfig decoder = bartStack(config, "decoder", options);
  description.model = createTransformer({.lexicon = lexicon,
                                         .encoder = bartStack(config, "encoder", options),
                                         .decoder = decoder,
                                         .start = start,
                                         .alignmentLayer = decoder.layers - 1});
  description.text = fairseqTextForm(stored, options, start);
  return description;
}

}  // namespace

extern const Architecture kBart{"bart mbart m2m_100", true, describeBart};

}  // namespace weft::nmt
