#include "store/pickle.h"

#include <map>

#include "weft/error.h"

namespace weft::nmt {
namespace {

using PickledKind = Pickled::Kind;

/// The opcodes that PyTorch's files use, under the names that Python's `pickletools` gives them.
enum class Opcode : unsigned char {
  mark = '(',
  stop = '.',
  binInt = 'J',
  binInt1 = 'K',
  binInt2 = 'M',
  none = 'N',
  binPersId = 'Q',
  reduce = 'R',
  binString = 'T',
  shortBinString = 'U',
  binUnicode = 'X',
  append = 'a',
  build = 'b',
  global = 'c',
  emptyDict = '}',
  appends = 'e',
  binGet = 'h',
  longBinGet = 'j',
  emptyList = ']',
  binPut = 'q',
  longBinPut = 'r',
  setItem = 's',
  tuple = 't',
  emptyTuple = ')',
  setItems = 'u',
  binFloat = 'G',
  proto = 0x80,
  newObj = 0x81,
  tuple1 = 0x85,
  tuple2 = 0x86,
  tuple3 = 0x87,
  newTrue = 0x88,
  newFalse = 0x89,
  long1 = 0x8a,
  shortBinUnicode = 0x8c,
  stackGlobal = 0x93,
  memoize = 0x94,
  frame = 0x95,
};

class PickleMachine {
 public:
  PickleMachine(std::string_view& bytes, std::deque<Pickled>& values)
      : bytes_(bytes), values_(values) {}

  const Pickled& run() {
    constexpr size_t kMaxSteps = 1 << 22;  // a tensor takes about 30
    for (size_t steps = 0; steps < kMaxSteps; ++steps) {
      const auto opcode = static_cast<Opcode>(take(1)[0]);
      if (opcode == Opcode::stop) return *pop();
      execute(opcode);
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

  void remember(uint64_t key) { memo_[key] = &top(); }
  void pushName(const std::string& module, const std::string& name) {
    constexpr size_t kLongestPart = 99;  // the memo can repeat a long text at no cost
    push({.kind = PickledKind::name,
          .text = module.substr(0, kLongestPart) + '.' + name.substr(0, kLongestPart)});
  }
  void pushNameFromLines() {
    const std::string module = takeLine();
    pushName(module, takeLine());
  }
  void pushNameFromStack() {
    const std::vector<const Pickled*> parts = popMany(2);
    pushName(parts[0]->text, parts[1]->text);
  }
  void pushCall() {
    const std::vector<const Pickled*> parts = popMany(2);
    push({.kind = PickledKind::call, .callee = parts[0], .arguments = parts[1]});
  }

  // clang-format off
  void execute(Opcode opcode) {
    using enum Opcode;
    switch (opcode) {
      case proto: take(1); break;
      case frame: take(8); break;
      case none: push({}); break;
      case binFloat: take(8); push({}); break;  // no tensor depends on a float
      case newFalse: pushNumber(0); break;
      case newTrue: pushNumber(1); break;
      case binInt1: pushNumber(takeNumber(1)); break;
      case binInt2: pushNumber(takeNumber(2)); break;
      case binInt: pushNumber(static_cast<int32_t>(takeNumber(4))); break;
      case long1: pushNumber(takeNumber(takeNumber(1))); break;
      case shortBinString: case shortBinUnicode: pushText(1); break;
      case binString: case binUnicode: pushText(4); break;
      case mark: marks_.push_back(stack_.size()); break;
      case emptyTuple: case emptyList: case emptyDict: pushList(0); break;
      case tuple: pushList(sinceMark()); break;
      case tuple1: pushList(1); break;
      case tuple2: pushList(2); break;
      case tuple3: pushList(3); break;
      case append: extend(1); break;
      case setItem: extend(2); break;
      case appends: case setItems: extend(sinceMark()); break;
      case binPut: remember(takeNumber(1)); break;
      case longBinPut: remember(takeNumber(4)); break;
      case memoize: remember(memo_.size()); break;
      case binGet: recall(takeNumber(1)); break;
      case longBinGet: recall(takeNumber(4)); break;
      case global: pushNameFromLines(); break;
      case stackGlobal: pushNameFromStack(); break;
      case reduce: case newObj: pushCall(); break;
      case build: pop(); break;  // an object's attributes
      case binPersId: push({.kind = PickledKind::reference, .arguments = pop()}); break;
      default: throwError("its pickle has the unknown instruction {}", static_cast<int>(opcode));
    }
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
