#include "weft/nmt/conversion.h"

#include <fmt/format.h>

#include "convert/file_writer.h"
#include "convert/firefox_writer.h"
#include "convert/folder_writer.h"
#include "log/log.h"
#include "options/parsed/adapter.h"
#include "store/package.h"
#include "system/settings.h"

namespace weft::nmt {
namespace {

void convertShortlist(const Options& options, const std::string& to, const ProtectedFiles& inputs) {
  const std::optional<ShortlistFile> file = ShortlistFile::of(options);
  if (!file) throwError("option 'dump-shortlist' needs a 'shortlist'");
  Unpacker unpacker;
  const auto loaded =
      openShortlist(*file, openVocabularies({options, textCount(options)}), unpacker);
  inputs.requireUnread(to);
  loaded->save(to);
}

}  // namespace

void convertModel(const Options& given) {
  requireCommand(given, Command::convert);
  ConversionOptions conversion(given);
  ProtectedFiles inputs(given);
  const ReadWatch watch = inputs.watch();
  if (conversion.dumpsShortlist) return convertShortlist(given, conversion.to, inputs);
  if (conversion.writesFile) io::requireReplaceable(conversion.to);

  Unpacker unpacker;
  try {
    const auto [files, options] = resolveModels(given, unpacker);
    conversion.from = ConversionOptions(options).from;  // an adapter has given way to its base
    inputs.add(files[0]);
    inputs.add(options);
    const ModelFile model(files[0], options);
    model.parameters();  // checks them, for all writers
    if (conversion.isForFirefox) {
      inputs.requireOutputs(given);
      return writeFirefoxFolder(model, conversion, unpacker);
    }
    if (conversion.writesFile) return writeModelFile(model, conversion, unpacker, inputs);
    if (model.stored.isFolder && conversion.type == Type::float32 &&
        model.stored.arithmetic.empty() && carriedSettings(given).empty() &&
        adapterOf(options).empty())
      throwError("{} is in Hugging Face's form already", conversion.from);
    const Vocabularies vocabularies = openVocabulariesOf(model);
    requireSameTokens(model, vocabularies);
    writeFolder(model, vocabularies, conversion);
    if (ShortlistFile::of(options)) {
      Log(conversion.log)
          .warn(
              fmt::format("{} has no shortlist, as a folder has no place for one", conversion.to));
    }
  } catch (const Error& error) {
    throw Error(unpacker.withOrigins(error.what()));
  }
}

}  // namespace weft::nmt
