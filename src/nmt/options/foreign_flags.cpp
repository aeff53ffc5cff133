#include "options/flags.h"
#include "text/tokens.h"

namespace weft::nmt {
namespace {

/// Flags that share their treatment. A name may be followed by a comma and its short form.
struct Family {
  unsigned commands;
  /// The values that turn the feature off; empty if the flags are ignored whatever their values.
  std::string_view off;
  std::string_view names;
};

constexpr std::string_view kIgnored;
constexpr std::string_view kOff = "false none 0 0u";

constexpr Family kFamilies[] = {
    // How Marian spends memory, threads and devices.
    {kAll, kIgnored, "num-devices model-mmap log-time-zone special-vocab check-nan sigterm"},
    {kAll & ~kTrain, kIgnored, "workspace,w data-threads"},
    {kAll & ~kOnCorpus, kIgnored, "tsv tsv-fields"},
    {kTrain, kIgnored,
     "sqlite sqlite-drop sync-sgd no-nccl sharding sync-freq mini-batch-fit-step "
     "mini-batch-round-up overwrite-checkpoint check-gradient-nan"},
    {kTranslate, kIgnored, "stat-freq"},
    // A server logs no text, but a config of `translate` may have the key.
    {kServe, kIgnored, "quiet-translation"},
    // How Bergamot's service runs, and which of its integer kernels it takes.
    {kTranslate, kIgnored,
     "bergamot-mode ssplit-prefix-file check-bytearray cache-size use-legacy-batching "
     "intgemm-shifted intgemm-shifted-all use-precomputed-alphas"},
    // The details of features that are refused below, or of other kinds of model.
    {kAll, kIgnored,
     "transformer-no-bias transformer-no-affine "
     "transformer-attention-mask transformer-alibi-shift transformer-alibi-trainable "
     "separator-symbol factors-combine bert-class-symbol bert-mask-symbol bert-sep-symbol "
     "bert-masking-fraction bert-train-type-embeddings bert-type-vocab-size ulr-dim-emb "
     "ulr-dropout ulr-keys-vectors ulr-query-vectors ulr-softmax-temperature "
     "ulr-trainable-transformation optimize comet-final-sigmoid comet-stop-grad "
     "comet-mix comet-mix-norm comet-pool comet-mix-transformation comet-dropout comet-mixup "
     "comet-mixup-reg comet-augment-bad comet-pooler-ffn comet-prepend-zero comet-use-separator"},
    {kTrain, kIgnored,
     "factor-weight embedding-normalization quantize-range word-scores quiet-validation"},
    {kAll & ~kTrain, kIgnored, "transformer-depth-scaling"},
    {kScore, kIgnored, "no-reload"},
    // What weft lacks.
    {kAll, kOff,
     "interpolate-env-vars input-join-fields input-reorder transformer-pool ulr "
     "factors-dim-emb lemma-dim-emb lemma-dependency alibi authors cite build-info"},
    {kAll & ~kTrain, kOff, "best-deep"},
    {kAll, "sequence", "input-types"},
    {kTrain, kOff,
     "mini-batch-words-ref mini-batch-warmup mini-batch-track-lr embedding-vectors "
     "dynamic-gradient-scaling lr-warmup-cycle lr-warmup-at-reload unlikelihood-loss "
     "valid-reset-all early-stopping-epsilon exponential-smoothing-replace-freq "
     "throw-on-divergence "
     "custom-fallbacks fp16-fallback-to-fp32 normalize-gradient-by-ratio train-embedder-rank"},
    {kTrain, "100", "gradient-norm-average-window"},
    {kTrain, "1e 0", "logical-epoch"},
    {kTrain, kOff, "n-best"},
    {kTranslate, kOff, "output-approx-knn dump-quantmult encryption-key-path"},
};

}  // namespace

std::vector<Flag> foreignFlags() {
  std::vector<Flag> flags;
  for (const Family& family : kFamilies) {
    for (const std::string_view entry : splitAt(family.names, ' ')) {
      const std::vector<std::string_view> names = splitAt(entry, ',');
      flags.push_back({.name = names[0],
                       .letter = names.size() > 1 ? names[1][0] : '\0',
                       .commands = family.commands,
                       .domain = {.choices = family.off, .list = true},
                       .bare = "true",
                       .role = family.off.empty() ? Role::ignored : Role::lacking});
    }
  }
  return flags;
}

}  // namespace weft::nmt
