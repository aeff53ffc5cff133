#include <fmt/format.h>

#include "options/parsed/conversion.h"
#include "options/protected_files.h"
#include "options/values.h"
#include "store/package.h"
#include "system/settings.h"
#include "system/system.h"
#include "text/output.h"
#include "weft/nmt/conversion.h"

namespace weft::nmt {
namespace {

std::string describeModel(const ModelFile& model) {
  std::string text = model.stored.origin + "\n\n";
  for (const auto& [key, value] : model.stored.config.json.items()) {
    if (value.is_primitive() && !value.is_null())
      text += fmt::format("{}: {}\n", key, value.dump());
  }
  if (!model.stored.hasConfig()) text += architectureConfig(model.options, false);
  for (const auto& [name, values] : model.stored.settings)
    text += fmt::format("setting: {}\n", asFlag(name, values));
  if (!model.stored.arithmetic.empty())
    text += fmt::format("quantized: runs in {} by default\n", model.stored.arithmetic);
  text += '\n';
  size_t total = 0;
  for (const io::LazyItem& item : model.description.parameters) {
    text += fmt::format("{:<64} {:>14}  {}\n", item.name,
                        fmt::to_string(fmt::join(item.shape, " x ")), typeName(item.type));
    total += item.shape.elements<size_t>();
  }
  return text + fmt::format("\n{} parameters in {} tensors\n", fmt::group_digits(total),
                            model.description.parameters.size());
}

}  // namespace

void inspectModel(const Options& given) {
  requireCommand(given, Command::inspect);
  ProtectedFiles inputs(given);
  const ReadWatch watch = inputs.watch();
  Unpacker unpacker;
  const ResolvedModels resolved = resolveModels(given, unpacker);
  for (const std::string& file : resolved.files) inputs.add(file);
  inputs.add(resolved.options);
  inputs.requireOutputs(given);
  writeOutput(InspectionOptions(given).output, [&](const Writer& write) {
    std::vector<ModelFile> models;
    models.reserve(resolved.files.size());
    for (const std::string& file : resolved.files)
      write(unpacker.withOrigins(describeModel(models.emplace_back(file, resolved.options))));
    if (models[0].vocabularies.named.empty()) {
      for (const ModelFile& model : models) model.parameters();
      inputs.requireOutputs(given);
      return write("No vocabularies were found; name them with --vocabs to have them checked.\n");
    }
    try {
      const System system = System::load(resolved.options, resolved.files);
      const std::vector<std::string> files = system.files.pair();
      for (const size_t side : {0, 1}) {
        const Vocabulary& vocabulary = side == 0 ? system.source : system.target;
        write(unpacker.withOrigins(fmt::format(
            "{} vocabulary: {}, {} tokens{}\n", side == 0 ? "Source" : "Target", files[side],
            vocabulary.size(),
            vocabulary.hasSegmenter() ? ", cut by " + segmenterBeside(files[side], side == 0)
                                      : "")));
      }
      if (const auto shortlist = ShortlistFile::of(resolved.options)) {
        openShortlist(*shortlist, system, unpacker);
        write(unpacker.withOrigins("Shortlist: " + shortlist->path + '\n'));
      }
      inputs.requireOutputs(given);
      write("They fit together.\n");
    } catch (const Error& error) {
      throw Error(unpacker.withOrigins(error.what()));
    }
  });
}

}  // namespace weft::nmt
