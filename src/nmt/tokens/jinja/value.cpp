#include "tokens/jinja/value.h"

#include <algorithm>

#include "text/tokens.h"
#include "weft/error.h"

namespace weft::nmt::jinja {

struct Value::List {
  Values items;
  /// Only a generator changes this, and none is a constant.
  mutable size_t given = 0;
};

Value::Value(MarkedText text)
    : type_(Type::text), data_(std::make_shared<MarkedText>(std::move(text))) {
  spendOnBytes(sizeof(MarkedText));
}

Value::Value(Values items, Type type) : type_(type) {
  requireItems(items.size());
  for (const Value& item : items) holds(item);
  data_ = std::make_shared<List>(List{std::move(items)});
}

Value::Value(Entries entries) : type_(Type::mapping) {
  requireItems(entries.size());
  for (const auto& [key, value] : entries) {
    holds(key);
    holds(value);
  }
  data_ = std::make_shared<Entries>(std::move(entries));
}

Value::Value(Function function)
    : type_(Type::function), data_(std::make_shared<Function>(std::move(function))) {}

Value Value::undefined(std::string why) {
  spendOnBytes(why.size());
  Value value;
  value.data_ = std::make_shared<std::string>(std::move(why));
  return value;
}

void Value::holds(const Value& inner) {
  spendSteps(1);
  nesting_ = std::max(nesting_, inner.nesting_ + 1);
  requireNesting(nesting_, kMostNesting);
}

bool Value::isIterable() const {
  return isSequence() || is(Type::undefined) || is(Type::text) || is(Type::generator) ||
         is(Type::mapping);
}

bool Value::isTrue() const {
  if (isNumber()) return number() != 0;
  if (is(Type::text)) return text().size() > 0;
  if (isSequence() || is(Type::mapping)) return length() > 0;
  return !is(Type::undefined) && !is(Type::none);
}

const char* Value::kind() const {
  constexpr const char* kKinds[] = {"undefined",
                                    "none",
                                    "a boolean",
                                    "an integer",
                                    "a float",
                                    "a string",
                                    "a list",
                                    "a tuple",
                                    "a view",
                                    "a generator",
                                    "a mapping",
                                    "a function",
                                    "a namespace or a loop"};
  return kKinds[static_cast<size_t>(type_)];
}

void Value::requireDefined() const {
  if (!is(Type::undefined)) return;
  const bool saysWhy = std::get<std::shared_ptr<const void>>(data_) != nullptr;
  throw Error(saysWhy ? shared<std::string>() : "a value is undefined");
}

void Value::refuse(std::string_view expected) const {
  requireDefined();
  throwError("expected {}, not {}", expected, kind());
}

int64_t Value::whole() const {
  if (!isWhole()) refuse("an integer");
  return std::get<int64_t>(data_);
}

double Value::number() const {
  if (!isNumber()) refuse("a number");
  return isWhole() ? static_cast<double>(whole()) : std::get<double>(data_);
}

const MarkedText& Value::text() const {
  if (!is(Type::text)) refuse("a string");
  return shared<MarkedText>();
}

const Values& Value::items() const {
  if (!isSequence()) refuse("a list");
  return shared<List>().items;
}

const Entries& Value::entries() const {
  if (!is(Type::mapping)) refuse("a mapping");
  return shared<Entries>();
}

std::shared_ptr<Object> Value::object() const {
  if (!is(Type::object)) refuse("a namespace");
  std::shared_ptr<Object> object = std::get<std::weak_ptr<Object>>(data_).lock();
  if (!object) throwError("a loop is used after its end");
  return object;
}

Value Value::call(Arguments arguments) const {
  if (!is(Type::function)) refuse("a function");
  Value result = shared<Function>()(arguments);
  arguments.finish();
  return result;
}

Values Value::iterated(size_t most) const {
  if (!isIterable()) refuse("something to loop over");
  Values result;
  if (is(Type::text)) {
    for (size_t at = 0; at < text().size() && result.size() < most;) {
      const size_t start = at;
      nextCharacter(text().bytes(), at);
      result.emplace_back(text().part({start, at}));
    }
  } else if (is(Type::mapping)) {
    for (const auto& [key, value] : entries()) result.push_back(key);
  } else if (!is(Type::undefined)) {
    const auto& list = shared<List>();
    const auto first = list.items.begin() + list.given;
    result.assign(first, first + std::min(most, list.items.size() - list.given));
    if (is(Type::generator)) list.given += result.size();
  }
  spendSteps(result.size());
  return result;
}

size_t Value::length() const {
  if (is(Type::undefined)) return 0;
  if (is(Type::mapping)) return entries().size();
  if (isSequence()) return items().size();
  if (!is(Type::text)) refuse("something with a length");
  spendOnBytes(text().size());
  return text().size() - std::ranges::count_if(text().bytes(), isContinuationByte);
}

const Value* Value::find(const Value& key) const {
  for (const auto& [own, value] : entries()) {
    if (own == key) return &value;
  }
  return nullptr;
}

bool Value::operator==(const Value& other) const {
  spendSteps(1);
  if (isWhole() && other.isWhole()) return whole() == other.whole();
  if (isNumber() && other.isNumber()) return number() == other.number();
  if (type_ != other.type_) return false;
  if (is(Type::undefined) || is(Type::none)) return true;
  if (is(Type::text)) {
    if (text().size() == other.text().size()) spendSteps(text().size() / kBytesOfStep);
    return text().bytes() == other.text().bytes();
  }
  if (isSequence()) return items() == other.items();
  if (is(Type::object)) return object() == other.object();
  if (!is(Type::mapping)) return std::get<0>(data_) == std::get<0>(other.data_);
  return length() == other.length() && std::ranges::all_of(entries(), [&](const auto& entry) {
           const Value* value = other.find(entry.first);
           return value && *value == entry.second;
         });
}

void setEntry(Entries& entries, Value key, Value value) {
  const auto old = std::ranges::find(entries, key, &Entries::value_type::first);
  if (old == entries.end()) {
    entries.emplace_back(std::move(key), std::move(value));
  } else {
    old->second = std::move(value);
  }
}

void Arguments::add(const std::string& name, Value value) {
  if (name.empty()) {
    byPlace.push_back(std::move(value));
  } else if (name == "*") {
    for (Value& item : value.iterated()) byPlace.push_back(std::move(item));
  } else if (name == "**") {
    for (const auto& [key, item] : value.entries()) {
      if (key.text().size() > kMostNameBytes) throwError("an argument's name is too long");
      spendOnBytes(key.text().size());
      byName.emplace_back(key.text().bytes(), item);
    }
  } else {
    byName.emplace_back(name, std::move(value));
  }
}

std::optional<Value> Arguments::take(std::string_view name) {
  if (taken_ < byPlace.size()) return byPlace[taken_++];
  spendSteps(1 + byName.size());
  const auto found = std::ranges::find(byName, name, &decltype(byName)::value_type::first);
  if (found == byName.end()) return std::nullopt;
  Value value = std::move(found->second);
  byName.erase(found);
  return value;
}

Value Arguments::need(std::string_view name) {
  std::optional<Value> value = take(name);
  if (!value) throwError("the argument '{}' is missing", name);
  return std::move(*value);
}

Arguments Arguments::rest() {
  Arguments rest;
  rest.byPlace.assign(byPlace.begin() + std::exchange(taken_, byPlace.size()), byPlace.end());
  rest.byName = std::exchange(byName, {});
  return rest;
}

void Arguments::finish() const {
  if (taken_ < byPlace.size()) throwError("a call has more than {} arguments", taken_);
  if (!byName.empty()) throwError("the argument '{}' is not supported", excerpt(byName[0].first));
}

}  // namespace weft::nmt::jinja
