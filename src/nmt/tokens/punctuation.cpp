#include "tokens/punctuation.h"

namespace weft::nmt {

std::span<const Straightening> opusStraightenings() {
  // The script leaves ‘ and „ alone. A model that lacks them is better off with a plain mark than
  // with <unk>.
  static constexpr Straightening kAll[] = {
      {"’", "'"},   {"‘", "'"},   {"“", "\""},  {"”", "\""},  {"„", "\""},  {"《", "\""},
      {"》", "\""}, {"「", "\""}, {"」", "\""}, {"。", ". "}, {"．", ". "}, {"，", ","},
      {"、", ","},  {"∶", ":"},   {"：", ":"},  {"；", ";"},  {"？", "?"},  {"！", "!"},
      {"（", "("},  {"）", ")"},  {"〈", "<"},  {"〉", ">"},  {"【", "["},  {"】", "]"},
      {"～", "~"},  {"…", "..."}, {"━", "-"},   {"％", "%"}};
  return kAll;
}

}  // namespace weft::nmt
