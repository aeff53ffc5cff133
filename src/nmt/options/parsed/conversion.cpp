#include "options/parsed/conversion.h"

#include "options/parsed/devices.h"
#include "text/byte_source.h"
#include "weft/io.h"

namespace weft::nmt {
namespace {

std::vector<std::string> firefoxTextOf(const Options& given, const std::string& option) {
  if (!given.has(option)) return {};
  if (given.get<std::string>("format") != "firefox")
    throwError("option '{}' needs --format firefox", option);
  return given.getList<std::string>(option);
}

}  // namespace

ConversionOptions::ConversionOptions(const Options& given)
    : log(given),
      from(given.get<std::string>("from")),
      dumpsShortlist(given.has("dump-shortlist")),
      namesVocabularies(given.has("vocabs")),
      namesShortlist(given.has("shortlist")),
      isForFirefox(given.get<std::string>("format") == "firefox"),
      calibrationText(firefoxTextOf(given, "calibrate")),
      validationText(firefoxTextOf(given, "valid-sets")) {
  to = given.get<std::string>(dumpsShortlist ? "dump-shortlist" : "to");
  if (dumpsShortlist) return;
  if (to == "stdout") throwError("option 'to' needs the name of a file or a folder");
  const std::string name = unpackedName(to);
  for (const char* suffix : {".zip", ".tar", ".tgz", ".safetensors"}) {
    if (name.ends_with(suffix))
      throwError("cannot write {}: option 'to' takes an .npz, a .bin or a new folder", to);
  }
  writesFile = io::isBin(name) || io::isNpz(name);

  const std::string precision = productType(given);
  if (isForFirefox) {
    if (writesFile) throwError("--format firefox writes several files; name a new folder with -t");
    if (calibrationText.empty())
      throwError(
          "--format firefox needs text like that which the model will meet, with its translation: "
          "--calibrate SOURCE TARGET");
    if (precision != "float32" && precision != "int8" && precision != "intgemm8")
      throwError("--format firefox has 8-bit weights, not {}", precision);
    return;
  }
  hasFourBits = precision == "int4";
  type = hasFourBits            ? Type::int8
         : precision == "int16" ? Type::intgemm16
                                : typeFromString(precision);
  if (isIntgemm(type) && !io::isBin(name)) throwError("only a .bin can hold {} weights", precision);
  if (type == Type::bfloat16) throwError("cannot convert to bfloat16; a model can hold float16");
}

WordListOptions::WordListOptions(const Options& options)
    : texts(options.getList<std::string>("input")),
      output(options.get<std::string>("output")),
      size(options.get<size_t>("max-size")) {}

}  // namespace weft::nmt
