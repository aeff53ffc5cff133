#include "tokens/json/document.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "tokens/token_file.h"
#include "weft/error.h"

namespace weft::nmt::json_tokens {
namespace {

/// `tokenizers` divides a number's digits by a power of ten, which may be off in the last bit.
/// That bit decides between cuts that have the same pieces in another order.
double scoreAsTokenizersReadsIt(double exact, std::string_view text) {
  constexpr uint64_t kMostBeforeADigit = UINT64_MAX / 10 - 1;
  uint64_t digits = 0;
  double divisor = 1;
  bool isFraction = false;
  for (const char c : text.substr(text.starts_with('-'))) {
    if (c == 'e' || c == 'E' || digits > kMostBeforeADigit || divisor > 1e21) return exact;
    if (c < '0' || c > '9') {
      isFraction = true;
      continue;
    }
    digits = 10 * digits + (c - '0');
    if (isFraction) divisor *= 10;
  }
  return std::copysign(static_cast<double>(digits) / divisor, exact);
}

/// Takes the events of nlohmann's parser, which also fixes the names of its methods.
class DocumentBuilder {
 public:
  using Json = nlohmann::json;

  explicit DocumentBuilder(Layout layout) : layout_(layout) {}

  bool null() { return put(nullptr); }
  bool boolean(bool value) { return put(value); }
  bool binary(const Json::binary_t&) { return put(nullptr); }
  bool number_integer(int64_t value) { return list_ == List::none ? put(value) : score(value); }

  bool number_float(double value, const std::string& text) {
    return list_ == List::none ? put(value) : score(scoreAsTokenizersReadsIt(value, text));
  }

  bool number_unsigned(uint64_t value) {
    if (list_ != List::ids) return list_ == List::none ? put(value) : score(value);
    if (value >= kMaxTokens) throwError("the id {} is not below {}", value, kMaxTokens);
    ids_.push_back(value);
    return token(key_);
  }

  bool string(const std::string& text) {
    if (list_ == List::scores && place_ == 0) {
      ++place_;
      return token(text);
    }
    if (list_ != List::merges) return put(text);
    if (place_ == kOutsidePair) {
      document_.merges.addLine(text);
    } else {
      ++place_;
      document_.merges.addHalf(text);
    }
    return true;
  }

  bool key(const std::string& text) {
    key_ = text;
    return true;
  }

  bool start_object(size_t) { return open(Json::value_t::object); }
  bool end_object() { return close(); }

  bool start_array(size_t) {
    if (list_ == List::none) return open(Json::value_t::array);
    if (list_ == List::ids || place_ != kOutsidePair) refuseList();
    place_ = 0;
    return true;
  }

  bool end_array() {
    if (place_ == kOutsidePair) return close();
    if (std::exchange(place_, kOutsidePair) != 2) refuseList();
    return true;
  }

  static bool parse_error(size_t, const std::string&, const Json::exception& error) {
    const std::string_view what = error.what();
    throwError("it is not JSON: {}", excerpt(what.substr(what.find(' ') + 1), 200));
  }

  TokenizerFile finish() {
    if (!tree_->is_object()) throwError("it is not a JSON object");
    document_.tree = tree_;
    document_.tokenCount = document_.tokens.size();
    if (!ids_.empty()) sortById();
    return std::move(document_);
  }

 private:
  enum class List { none, ids, scores, merges };
  static constexpr int kOutsidePair = -1;
  static constexpr size_t kDeepest = 32;
  static constexpr size_t kMostValues = size_t{1} << 22;
  static constexpr size_t kMostGaps = size_t{1} << 16;

  [[noreturn]] void refuseList() const {
    if (list_ == List::ids) throwError("the id of '{}' is not a whole number", excerpt(key_));
    if (list_ == List::scores) throwError("model.vocab must list pairs of a token and a score");
    throwError("model.merges must list strings or pairs of strings");
  }

  Json& add(Json value) {
    if (list_ != List::none) refuseList();
    if (++values_ > kMostValues) throwError("it has more than {} settings", kMostValues);
    if (open_.empty()) return *tree_ = std::move(value);
    Json& parent = *open_.back();
    if (parent.is_array()) return parent.emplace_back(std::move(value));
    const auto [member, isNew] = parent.emplace(key_, std::move(value));
    if (!isNew) throwError("the key '{}' comes twice", excerpt(key_));
    return *member;
  }

  bool put(Json value) {
    add(std::move(value));
    return true;
  }

  bool open(Json::value_t type) {
    if (open_.size() == kDeepest) throwError("it is nested more than {} deep", kDeepest);
    open_.push_back(&add(type));
    const bool isObject = type == Json::value_t::object;
    if (open_.size() == 1 && layout_ == Layout::vocabulary && isObject) list_ = List::ids;
    if (open_.size() == 2) isInModel_ = isObject && open_[0]->is_object() && key_ == "model";
    if (open_.size() == 3 && isInModel_) {
      if (key_ == "vocab") list_ = isObject ? List::ids : List::scores;
      if (key_ == "merges") list_ = List::merges;
      if (list_ == List::merges && isObject) refuseList();
    }
    return true;
  }

  bool close() {
    list_ = List::none;
    open_.pop_back();
    return true;
  }

  bool token(const std::string& text) {
    if (document_.tokens.size() == kMaxTokens) throwError("more than {} tokens", kMaxTokens);
    document_.tokens.push_back(text);
    return true;
  }

  bool score(double value) {
    if (list_ != List::scores || place_++ != 1) refuseList();
    document_.scores.push_back(value);
    return true;
  }

  void sortById() {
    const size_t size = size_t{std::ranges::max(ids_)} + 1;
    if (size > 2 * ids_.size() + kMostGaps)
      throwError("the id {} is too large for {} tokens", size - 1, ids_.size());
    std::vector<std::string> tokens(size);
    for (size_t i = 0; i < ids_.size(); ++i) {
      if (!tokens[ids_[i]].empty()) throwError("two tokens have the id {}", ids_[i]);
      tokens[ids_[i]] = std::move(document_.tokens[i]);
    }
    document_.tokens = std::move(tokens);
  }

  Layout layout_;
  TokenizerFile document_;
  std::vector<uint32_t> ids_;
  std::shared_ptr<Json> tree_ = std::make_shared<Json>();
  std::vector<Json*> open_;
  size_t values_ = 0;
  std::string key_;
  bool isInModel_ = false;
  List list_ = List::none;
  int place_ = kOutsidePair;  // how many values of a list's pair have come
};

/// No string of JSON has a line end in it, so this changes no value.
std::string withoutIndentation(std::string_view text) {
  std::string result;
  result.reserve(text.size());
  for (size_t at = 0; at < text.size();) {
    const size_t end = std::min(text.find('\n', at), text.size() - 1) + 1;
    result.append(text, at, end - at);
    at = text.find_first_not_of(' ', end);
  }
  return result;
}

TokenizerFile builtDocument(std::string_view text, Layout layout) {
  DocumentBuilder builder(layout);
  nlohmann::json::sax_parse(text.data(), text.data() + text.size(), &builder);
  return builder.finish();
}

}  // namespace

void MergeList::addHalf(std::string_view token) {
  constexpr size_t kMostMerges = 4 * kMaxTokens;
  if (bounds_.size() > 2 * kMostMerges) throwError("more than {} merges", kMostMerges);
  bounds_.push_back(text_.append(token).size());
}

void MergeList::addLine(std::string_view line) {
  if (line.starts_with("#version")) return;
  const size_t space = line.find(' ');
  if (space == std::string_view::npos || space != line.rfind(' '))
    throwError("the merge '{}' is not two tokens with a space between them", excerpt(line));
  addHalf(line.substr(0, space));
  addHalf(line.substr(space + 1));
}

// Half of a published file is indentation, over which the parser takes as long as over the rest.
TokenizerFile parseDocument(std::string_view text, Layout layout) try {
  return builtDocument(withoutIndentation(text), layout);
} catch (const Error&) {
  return builtDocument(text, layout);  // it throws again, and names the right column
}

}  // namespace weft::nmt::json_tokens
