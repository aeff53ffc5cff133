#include "ir/node.h"

#include "core/shapes.h"
#include "ir/tape.h"

namespace weft::ir {
namespace {

struct Graveyard {
  Node* first;
  bool busy;
};

[[gnu::tls_model("initial-exec")]] thread_local Graveyard graveyard{};

}  // namespace

Node::Node(Tape& owner, Op kind, Type elementType, const Shape& extents)
    : op(kind),
      type(elementType),
      shape(extents),
      count(extents.elements<int64_t>()),
      label(rowOf(kind).label),
      tape(&owner) {
  owner.link(*this);
}

Node::~Node() {
  dropValue();
  dropInputs();
  delete std::exchange(face, nullptr);
  if (tape) tape->unlink(*this);
}

void Node::destroy() noexcept {
  refs = 1;  // so that a handle made and dropped on the way does not end it twice
  nextInBucket = std::exchange(graveyard.first, this);
  if (std::exchange(graveyard.busy, true)) return;
  while (graveyard.first) delete std::exchange(graveyard.first, graveyard.first->nextInBucket);
  graveyard.busy = false;
}

bool Node::isAlias() const {
  if (op != Op::Slice) return op == Op::View || op == Op::Detach;
  const auto region = args.as<RegionArgs>();
  return (region.step == 1 || shape[region.axis] == 1) && extentProduct(shape, 0, region.axis) == 1;
}

void Node::setInputs(std::span<const Ref> nodes) {
  if (nodes.size() > kInlineInputs) inputs_ = new Node*[nodes.size()];
  for (const Ref& node : nodes) {
    inputs_[inputCount_++] = node.get();
    node->retain();
  }
}

// The primitives that accumulate have few enough operands to leave an inline place.
void Node::setAddend(const Ref& addend) {
  setInputs({&addend, 1});
  ++addend->readers;
  hasAddend = true;
}

void Node::dropInputs() noexcept {
  for (uint32_t i = std::exchange(inputCount_, 0); i-- > 0;) inputs_[i]->release();
  if (inputs_ != inlineInputs_) delete[] std::exchange(inputs_, inlineInputs_);
  hasAddend = false;
  detached = true;
  if (faceHasChildren) {
    std::vector<Expr>().swap(face->children());
    faceHasChildren = false;
  }
}

void Node::dropValue() noexcept {
  bind(nullptr, nullptr);
  if (!face) return;
  try {
    face->free();
  } catch (...) {  // NOLINT(bugprone-empty-catch): a user's hook, called where none may throw
  }
}

std::string describe(const Node& node) {
  const bool named = node.face && node.face->name() != "none";
  return formatMessage("{} {}{} (id {})", node.face ? node.face->type() : node.label,
                       bracketed(node.shape), named ? " \"" + node.face->name() + '"' : "",
                       node.id);
}

}  // namespace weft::ir
