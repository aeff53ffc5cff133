#include "options/presets.h"

namespace weft::nmt {
namespace {

struct PresetSetting {
  /// It holds for the presets that have this in their names.
  std::string_view part;
  std::string_view name, value;
};

// The first that fits counts.
constexpr PresetSetting kPresetSettings[] = {
    {"prenorm", "transformer-preprocess", "n"},
    {"prenorm", "transformer-postprocess", "da"},
    {"prenorm", "transformer-postprocess-top", "n"},

    {"big", "dim-emb", "1024"},
    {"big", "transformer-dim-ffn", "4096"},
    {"big", "transformer-heads", "16"},
    {"big", "learn-rate", "0.0002"},
    {"big", "lr-warmup", "8000"},
    {"big", "lr-decay-inv-sqrt", "8000"},
    {"big", "optimizer-params", "0.9 0.998 1e-09"},
    {"big", "workspace", "13000"},
    {"big", "valid-mini-batch", "8"},

    {"transformer", "type", "transformer"},
    {"transformer", "enc-depth", "6"},
    {"transformer", "dec-depth", "6"},
    {"transformer", "dim-emb", "512"},
    {"transformer", "transformer-dim-ffn", "2048"},
    {"transformer", "transformer-heads", "8"},
    {"transformer", "transformer-ffn-activation", "relu"},
    {"transformer", "tied-embeddings-all", "true"},
    {"transformer", "transformer-postprocess", "dan"},
    {"transformer", "transformer-dropout", "0.1"},
    {"transformer", "lr-warmup", "16000"},
    {"transformer", "optimizer-params", "0.9 0.98 1e-09"},
    {"transformer", "max-length", "100"},
    {"transformer", "workspace", "9500"},
    {"transformer", "beam-size", "8"},
    {"transformer", "normalize", "1"},
    {"transformer", "valid-mini-batch", "16"},

    {"deep", "type", "s2s"},
    {"deep", "enc-type", "alternating"},
    {"deep", "enc-depth", "4"},
    {"deep", "dec-depth", "4"},
    {"deep", "enc-cell-depth", "2"},
    {"deep", "dec-cell-base-depth", "4"},
    {"deep", "dec-cell-high-depth", "2"},
    {"deep", "skip", "true"},
    {"deep", "layer-normalization", "true"},
    {"deep", "tied-embeddings", "true"},

    {"", "cost-type", "ce-mean-words"},
    {"", "learn-rate", "0.0003"},
    {"", "lr-decay-inv-sqrt", "16000"},
    {"", "label-smoothing", "0.1"},
    {"", "exponential-smoothing", "0.0001"},
    {"", "clip-norm", "0"},
    {"", "mini-batch-fit", "true"},
    {"", "mini-batch", "1000"},
    {"", "maxi-batch", "1000"},
};

}  // namespace

std::optional<std::string_view> presetValue(std::string_view preset, std::string_view name) {
  for (const PresetSetting& setting : kPresetSettings) {
    if (setting.name == name && preset.find(setting.part) != std::string_view::npos)
      return setting.value;
  }
  return std::nullopt;
}

}  // namespace weft::nmt
