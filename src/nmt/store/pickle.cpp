#include "store/pickle.h"

#include <map>

#include "weft/error.h"

namespace weft::nmt {
namespace {

using PickledKind = Pickled::Kind;

class PickleMachine {
 public:
  PickleMachine(std::string_view& bytes, std::deque<Pickled>& values)
      : bytes_(bytes), values_(values) {}

  const Pickled& run() {
    constexpr size_t kMaxSteps = 1 << 22;  // a tensor takes about 30
    for (size_t steps = 0; steps < kMaxSteps; ++steps) {
      const auto code = static_cast<unsigned char>(take(1)[0]);
      if (code == '.') return *pop();
      if (!pushesConstant(code) && !builds(code))
        throwError("its pickle has the unknown instruction {}", int{code});
    }
    throwError("its pickle has more than {} instructions", kMaxSteps);
  }

 private:
  std::string_view take(size_t count) {
    if (count > bytes_.size()) throwError("its pickle ends early");
    const std::string_view taken = bytes_.substr(0, count);
    bytes_.remove_prefix(count);
    return taken;
  }

  uint64_t takeNumber(size_t size) {
    uint64_t number = 0;
    take(size).copy(reinterpret_cast<char*>(&number), sizeof number);
    return number;
  }

  std::string takeLine() {
    const std::string line(take(bytes_.find('\n')));
    take(1);
    return line;
  }

  void push(Pickled value) { stack_.push_back(&values_.emplace_back(std::move(value))); }
  void pushNumber(int64_t number) { push({.kind = PickledKind::number, .number = number}); }
  void pushText(size_t lengthBytes) {
    push({.kind = PickledKind::text, .text = std::string(take(takeNumber(lengthBytes)))});
  }

  std::vector<const Pickled*> popMany(size_t count) {
    if (count > stack_.size()) throwError("its pickle is damaged");
    std::vector<const Pickled*> entries(stack_.end() - static_cast<std::ptrdiff_t>(count),
                                        stack_.end());
    stack_.resize(stack_.size() - count);
    return entries;
  }
  const Pickled* pop() { return popMany(1)[0]; }
  Pickled& top() {
    if (stack_.empty()) throwError("its pickle is damaged");
    return *stack_.back();
  }
  size_t sinceMark() {
    if (marks_.empty()) throwError("its pickle is damaged");
    const size_t mark = marks_.back();
    marks_.pop_back();
    return stack_.size() - mark;
  }
  void pushList(size_t count) { push({.kind = PickledKind::list, .entries = popMany(count)}); }
  void extend(size_t count) {
    for (const Pickled* entry : popMany(count)) top().entries.push_back(entry);
  }
  void recall(uint64_t key) {
    if (!memo_.contains(key)) throwError("its pickle is damaged");
    stack_.push_back(memo_[key]);
  }

  // clang-format off
  bool pushesConstant(unsigned char code) {
    switch (code) {
      case 'N': push({}); break;
      case 'G': take(8); push({}); break;
      case 0x88: case 0x89: pushNumber(code == 0x88 ? 1 : 0); break;
      case 'K': pushNumber(takeNumber(1)); break;
      case 'M': pushNumber(takeNumber(2)); break;
      case 'J': pushNumber(static_cast<int32_t>(takeNumber(4))); break;
      case 0x8a: pushNumber(takeNumber(takeNumber(1))); break;
      case 'U': case 0x8c: pushText(1); break;
      case 'T': case 'X': pushText(4); break;
      case ')': case ']': case '}': pushList(0); break;
      case 'c': push({.kind = PickledKind::name, .text = takeLine() + '.'}); top().text += takeLine(); break;
      case 'h': recall(takeNumber(1)); break;
      case 'j': recall(takeNumber(4)); break;
      default: return false;
    }
    return true;
  }

  bool builds(unsigned char code) {
    switch (code) {
      case 0x80: take(1); break;  // the protocol
      case 0x95: take(8); break;  // a frame
      case '(': marks_.push_back(stack_.size()); break;
      case 't': pushList(sinceMark()); break;
      case 0x85: case 0x86: case 0x87: pushList(code - 0x84); break;
      case 'a': extend(1); break;
      case 's': extend(2); break;
      case 'e': case 'u': extend(sinceMark()); break;
      case 'q': case 'r': { const uint64_t key = takeNumber(code == 'q' ? 1 : 4); memo_[key] = &top(); break; }
      case 0x94: memo_.emplace(memo_.size(), &top()); break;
      case 'b': pop(); break;  // an object's attributes
      case 'Q': push({.kind = PickledKind::reference, .arguments = pop()}); break;
      case 'R': case 0x81: { const auto two = popMany(2); push({.kind = PickledKind::call, .callee = two[0], .arguments = two[1]}); break; }
      case 0x93: { const auto two = popMany(2); push({.kind = PickledKind::name, .text = two[0]->text.substr(0, 99) + '.' + two[1]->text.substr(0, 99)}); break; }
      default: return false;
    }
    return true;
  }
  // clang-format on

  std::string_view& bytes_;
  std::deque<Pickled>& values_;
  std::vector<Pickled*> stack_;
  std::vector<size_t> marks_;
  std::map<uint64_t, Pickled*> memo_;
};

}  // namespace

const Pickled& Unpickler::read(std::string_view& bytes) {
  return PickleMachine(bytes, values_).run();
}

}  // namespace weft::nmt
