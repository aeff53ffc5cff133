#include "ir/node.h"

#include "core/convert.h"
#include "core/flatten.h"
#include "core/shapes.h"
#include "ir/tape.h"

namespace weft::ir {
namespace {

struct InputBlock final : Recycled<InputBlock> {
  static constexpr size_t kCapacity = DeferredProduct::kCapacity;
  Node* nodes[kCapacity];
};

struct Graveyard {
  Node* first;
  bool busy;
};

[[gnu::tls_model("initial-exec")]] thread_local Graveyard graveyard{};

}  // namespace

Node::~Node() {
  dropValue();
  dropInputs();
  delete std::exchange(handle, nullptr);
  if (tape) tape->unlink(*this);
}

WEFT_FLATTEN void Node::destroy() noexcept {
  refs = 1;  // so that a handle made and dropped on the way does not end it twice
  nextInBucket = std::exchange(graveyard.first, this);
  if (std::exchange(graveyard.busy, true)) return;
  while (graveyard.first) delete std::exchange(graveyard.first, graveyard.first->nextInBucket);
  graveyard.busy = false;
}

bool Node::isAlias() const {
  if (op != Op::Slice) return op == Op::View || op == Op::Detach || op == Op::WriteRows;
  const auto range = args.as<SliceArgs>();
  return (range.step == 1 || shape[range.axis] == 1) && extentProduct(shape, 0, range.axis) == 1;
}

Node* Node::output(int number) const {
  Node* each = nextOutput;
  while (each && each->args.as<OutputArgs>().number != number) each = each->nextOutput;
  return each;
}

bool Node::widens() const {
  return op == Op::Cast && type == Type::float32 && tape->real == type &&
         isNarrowFloat(input(0).type);
}

bool Node::narrows() const {
  return op == Op::Cast && isNarrowFloat(type) && input(0).type == Type::float32 &&
         tape->real == Type::float32;
}

bool Node::transposesMatrices() const {
  if (op != Op::Transpose || type != Type::float32 || shape.size() < 2) return false;
  const auto order = args.as<TransposeArgs>();
  const int leading = rankOf(shape) - 2;
  for (int axis = 0; axis < leading; ++axis) {
    if (order.axes[axis] != axis) return false;
  }
  return order.axes[leading] != leading;
}

void Node::reserveInputs(size_t inputCount) {
  inputs_ = inputCount > InputBlock::kCapacity ? new Node*[inputCount] : (new InputBlock)->nodes;
}

// The primitives that accumulate have few enough operands to leave an inline place.
void Node::setAddend(const Ref& addend) {
  setInputs({&addend, 1});
  ++addend->readers;
  hasAddend = true;
}

void Node::dropInputs() noexcept {
  if (op == Op::Output && inputCount_ > 0) {
    Node** link = &input(0).nextOutput;
    while (*link && *link != this) link = &(*link)->nextOutput;
    if (*link) *link = std::exchange(nextOutput, nullptr);
  }
  const uint32_t dropped = std::exchange(inputCount_, 0);
  for (uint32_t i = dropped; i-- > 0;) inputs_[i]->release();
  if (dropped > InputBlock::kCapacity) {
    delete[] inputs_;
  } else if (dropped > kInlineInputs) {
    delete reinterpret_cast<InputBlock*>(inputs_);
  }
  inputs_ = inlineInputs_;
  hasAddend = false;
  detached = true;
  if (handleHasChildren) {
    std::vector<Expr>().swap(handle->children());
    handleHasChildren = false;
  }
}

void Node::dropValue() noexcept {
  bind(nullptr, nullptr);
  if (!handle) return;
  try {
    handle->free();
  } catch (...) {  // NOLINT(bugprone-empty-catch): a user's hook, called where none may throw
  }
}

Node& viewedBy(Node& node) {
  Node* base = &node;
  while (base->isAlias() && !base->inputs().empty()) base = &base->input(0);
  return *base;
}

void requireResult(const Node& node) {
  if (node.capture == node.tape->capture) {
    throwError("capture: the step asks for the value of {}, but nothing runs before Plan::run",
               describe(node));
  }
  if (!node.data) throwError("{} was not held at the end of its capture", describe(node));
  if (node.asOf == 0) throwError("{} has no value until its plan has run", describe(node));
}

std::string describe(const Node& node) {
  const bool named = node.handle && node.handle->name() != "none";
  return formatMessage("{} {}{} (id {})", node.handle ? node.handle->type() : node.label,
                       bracketed(node.shape), named ? " \"" + node.handle->name() + '"' : "",
                       node.id);
}

}  // namespace weft::ir
