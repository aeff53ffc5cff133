#include "tokens/json/post_processor.h"

#include "weft/error.h"

namespace weft::nmt::json_tokens {
namespace {

void addFrameId(std::vector<Word>& side, const Setting& id, size_t size) {
  constexpr size_t kMostIds = 1024;
  if (id.count() >= size) id.refuse("is not the id of a token");
  if (side.size() == kMostIds) throwError("the post-processor adds more than {} ids", kMostIds);
  side.push_back(id.count());
}

Frame frameOfTemplate(const Setting& setting, size_t size) {
  Frame frame;
  size_t texts = 0;
  for (const Setting& item : setting["single"].items()) {
    if (!item["Sequence"].isNull()) {
      ++texts;
      continue;
    }
    const Setting token = setting["special_tokens"][item["SpecialToken"]["id"].text()];
    if (token.isNull()) token.refuse("is missing");
    for (const Setting& id : token["ids"].items())
      addFrameId(texts == 0 ? frame.before : frame.after, id, size);
  }
  if (texts != 1) setting["single"].refuse("must hold the text once");
  return frame;
}

Frame frameOfStep(const Setting& setting, size_t size) {
  const std::string& type = setting["type"].text();
  if (type == "TemplateProcessing") return frameOfTemplate(setting, size);
  if (type == "ByteLevel") return {};
  if (type != "RobertaProcessing") setting["type"].refuseAs("post-processor");
  Frame frame;
  const auto add = [&](std::vector<Word>& side, const Setting& token) {
    const std::vector<Setting> pair = token.items();
    if (pair.size() != 2) token.refuse("must be a token and its id");
    addFrameId(side, pair[1], size);
  };
  add(frame.before, setting["cls"]);
  add(frame.after, setting["sep"]);
  return frame;
}

}  // namespace

Frame readFrame(const Setting& postProcessor, size_t size) {
  Frame frame;
  for (const Setting& step : postProcessor.steps("processors")) {
    const Frame outer = frameOfStep(step, size);
    frame.before.insert(frame.before.begin(), outer.before.begin(), outer.before.end());
    frame.after.insert(frame.after.end(), outer.after.begin(), outer.after.end());
  }
  return frame;
}

}  // namespace weft::nmt::json_tokens
