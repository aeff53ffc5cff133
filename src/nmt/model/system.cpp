#include "model/system.h"

#include <utility>

#include "options/flags.h"

namespace weft::nmt {
namespace {

System withVocabularies(const Options& options) {
  const std::vector<std::string> files = filePair(options, "vocabs");
  const std::vector<size_t> rows = tableRows(options);
  const auto open = [&](size_t side) {
    return Vocabulary(files[side], {.rows = rows[side],
                                    .reversed = options.get<bool>("right-left"),
                                    .piecesIn = options.get<bool>("no-spm-encode"),
                                    .piecesOut = options.command() == Command::translate &&
                                                 options.get<bool>("no-spm-decode")});
  };
  return {options, open(0), open(1), nullptr,
          createGraph(options, options.command() != Command::train)};
}

// A table may rightly have more rows than its vocabulary, or fewer, but the usual cause is the
// wrong file, which gives fluent nonsense. So either the model or the user has to vouch for it.
void requireFit(const Options& given, const ModelFile& stored, const System& system) {
  const std::vector<size_t> rows = tableRows(system.options);
  const std::vector<size_t>& recorded = stored.vocabularySizes();
  for (size_t side = 0; side < 2; ++side) {
    const size_t size = (side == 0 ? system.source : system.target).size();
    const std::string file = filePair(given, "vocabs")[side];
    if (side < recorded.size()) {
      if (size == recorded[side]) continue;
      throwError(
          "the vocabulary {} does not fit the model: it has {} tokens, and the model's had {}",
          file, size, recorded[side]);
    }
    if (size == rows[side] || tableRows(given)[side] == rows[side]) continue;
    throwError(
        "the vocabulary {} does not fit the model: it has {} tokens, and the model {}; if the "
        "model "
        "was trained with this file, say so with --dim-vocabs {} {}",
        file, size, rows[side], rows[0], rows[1]);
  }
}

}  // namespace

System System::load(const Options& options, const std::string& file) {
  const ModelFile stored(file);
  Options configured = options;
  stored.configure(configured);
  System system = withVocabularies(configured);
  requireFit(options, stored, system);
  system.model = createModel(configured);
  system.graph->load(stored.parametersOf(*system.model));
  system.graph->forward();
  return system;
}

System System::create(const Options& options, uint64_t seed) {
  System system = withVocabularies(options);
  system.options.set("dim-vocabs",
                     {std::to_string(system.source.rows()), std::to_string(system.target.rows())});
  system.model = createModel(system.options);
  system.graph->getBackend()->getRandomGenerator()->setState(seed);
  if (const auto file = options.get<std::string>("pretrained-model"); !file.empty()) {
    system.graph->load(ModelFile(file).parametersKnownTo(*system.model), false);
  }
  createParameters(*system.model, system.graph);
  system.graph->forward();
  system.graph->clear();
  return system;
}

Ptr<ExpressionGraph> createGraph(const Options& options, bool inference) {
  auto graph = New<ExpressionGraph>(inference);
  graph->setDevice(CPU0);
  graph->getBackend()->setThreads(options.get<size_t>("cpu-threads"));
  graph->getBackend()->setGemmType(options.get<std::string>("gemm-type"));
  return graph;
}

std::vector<std::string> filePair(const Options& options, const std::string& name) {
  std::vector<std::string> files = options.getList<std::string>(name);
  if (files.size() != 2) {
    throwError("option '{}' needs two files, the source's and the target's, but has {}", name,
               files.size());
  }
  return files;
}

std::vector<size_t> tableRows(const Options& options) {
  std::vector<size_t> rows = options.getList<size_t>("dim-vocabs");
  if (rows.size() > 2) throwError("option 'dim-vocabs' takes two sizes, not {}", rows.size());
  rows.resize(2);
  return rows;
}

void requireCommand(const Options& options, Command command) {
  if (options.command() == command) return;
  throwError("these are options of {}, not of {}", nameOf(options.command()), nameOf(command));
}

}  // namespace weft::nmt
