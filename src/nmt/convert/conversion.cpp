#include "weft/nmt/conversion.h"

#include <algorithm>

#include "convert/file_writer.h"
#include "convert/folder_writer.h"
#include "log/log.h"
#include "store/package.h"
#include "system/settings.h"
#include "text/byte_source.h"

namespace weft::nmt {
namespace {

void convertShortlist(Options options, const ProtectedFiles& inputs) {
  Unpacker unpacker;
  std::vector<std::string> shortlist = options.getList<std::string>("shortlist");
  if (shortlist.empty()) throwError("option 'dump-shortlist' needs a 'shortlist'");
  shortlist[0] = unpacker.plain(shortlist[0]);
  options.set("shortlist", shortlist);
  const auto loaded = openShortlist(options, openVocabularies(options));
  inputs.requireUnread(options.get<std::string>("dump-shortlist"));
  if (loaded) loaded->save(options.get<std::string>("dump-shortlist"));
}

Type storedTypeOf(const Options& options) {
  const std::string precision = productType(options);
  const Type type = precision == "int16" ? Type::intgemm16 : typeFromString(precision);
  if (isIntgemm(type) && !io::isBin(unpackedName(options.get<std::string>("to"))))
    throwError("only a .bin can hold {} weights", precision);
  if (type == Type::bfloat16) throwError("cannot convert to bfloat16; a model can hold float16");
  return type;
}

}  // namespace

void convertModel(const Options& given) {
  requireCommand(given, Command::convert);
  ProtectedFiles inputs(given);
  const ReadWatch watch = inputs.watch();
  if (given.has("dump-shortlist")) return convertShortlist(given, inputs);
  const auto to = given.get<std::string>("to");
  if (to == "stdout") throwError("option 'to' needs the name of a file or a folder");
  const bool toFile = io::isBin(unpackedName(to)) || io::isNpz(unpackedName(to));
  for (const char* suffix : {".zip", ".tar", ".tgz", ".safetensors"}) {
    if (unpackedName(to).ends_with(suffix))
      throwError("cannot write {}: option 'to' takes an .npz, a .bin or a new folder", to);
  }
  const Type type = storedTypeOf(given);
  if (toFile) io::requireReplaceable(to);

  Unpacker unpacker;
  try {
    const Options resolved = resolveModels(given, unpacker);
    inputs.add(resolved);
    const ModelFile model(resolved.get<std::string>("from"), resolved);
    model.parameters();  // checks them, for both writers
    if (toFile) return writeModelFile(model, given, type, unpacker, inputs);
    if (model.stored.isFolder && type == Type::float32 && model.stored.arithmetic.empty() &&
        carriedSettings(given).empty())
      throwError("{} is in Hugging Face's form already", given.get<std::string>("from"));
    const Vocabularies vocabularies = openVocabulariesOf(model, given);
    requireSameTokens(model, vocabularies);
    Options options = model.options;
    const Ptr<const Framing> framing = framingOf(model.description.text, vocabularies, options);
    writeFolder(model, options, vocabularies, *framing, type, to);
    if (openShortlist(options, vocabularies))
      Log(given).warn(formatMessage("{} has no shortlist, as a folder has no place for one", to));
  } catch (const Error& error) {
    throw Error(unpacker.withOrigins(error.what()));
  }
}

}  // namespace weft::nmt
