// What built-in and user-defined nodes have in common.
#include <unordered_set>

#include "graph/narrow_parameter.h"
#include "graph/node_handle.h"
#include "graph/state.h"

namespace weft {
namespace {

using Handle = Chainable<Tensor>;

ir::Node& core(const Handle* handle) { return detail::NodeAccess::core(*handle); }

struct RecycledTensor final : TensorBase, Recycled<RecycledTensor> {
  using TensorBase::TensorBase;
};

struct ValuePiece final : MemoryPiece, Recycled<ValuePiece> {
  explicit ValuePiece(const ir::Node& node)
      : MemoryPiece(node.data, requiredBytes(node.shape, node.type), node.storage->owner()) {}
};

bool isCheckpointNode(const ir::Node& node) { return node.checkpoint || node.inputs().empty(); }

}  // namespace

ir::Node& usableCore(const char* call, const Expr& expr) {
  if (!expr) throwError("{}: an operand is null", call);
  ir::Node& node = coreOf(expr);
  if (!node.tape) throwError("{}: the graph of {} is gone", call, describe(node));
  if (node.cleared) throwError("{}: {} is from before the last clear()", call, describe(node));
  if (node.op == ir::Op::User && !node.hook) {
    throwError("{}: {} is not on the tape; make it with Expression<T>()", call, describe(node));
  }
  return node;
}

Tensor tensorOf(const ir::Node& node) {
  return new RecycledTensor(new ValuePiece(node), node.shape, node.type,
                            detail::GraphState::of(node).context);
}

void adopt(ir::Node& node, const Tensor& tensor) {
  if (!tensor || tensor->type() != node.type || tensor->size() != static_cast<size_t>(node.count)) {
    throwError("forward: {} did not get a value of its size and type", describe(node));
  }
  node.bind(tensor->memory()->owner(), const_cast<uint8_t*>(tensor->data<const uint8_t>()));
}

Handle::Chainable() = default;

// The node still has this handle only if a subclass's constructor threw.
Handle::~Chainable() {
  if (!core_ || core(this).handle != this) return;
  core(this).handle = nullptr;
  if (core(this).refs == 0) core(this).destroy();
}

void Handle::dispose() noexcept {
  ir::Node& node = core(this);
  if (node.refs == 0) return node.destroy();
  // A gradient rule of the program's may drop a handle, while a view still needs this gradient.
  const bool isDifferentiating = node.tape && node.tape->buildingBackward;
  if (node.op != ir::Op::Param && !isDifferentiating) node.grad.reset();
  if (node.op != ir::Op::User) free();  // the cached tensors, which would pin the memory
  node.dropValueIfUnneeded();
}

Handle::Notes& Handle::notes() {
  if (!notes_) notes_ = std::make_unique<Notes>();
  return *notes_;
}

const Shape& Handle::shape() { return core(this).shape; }
const Type& Handle::value_type() { return core(this).type; }

Type Handle::storedType() const {
  const ir::Node& node = core(this);
  if (node.op != ir::Op::Param || node.trainable || !node.tape) return node.type;
  if (node.isNarrow) return detail::narrowFormOf(node).type;
  detail::ParameterMemory* memory = detail::memoryOf(node);
  if (!memory || !memory->widenedFrom) return node.type;
  memory->note(MemoryPiece::Access::check, nullptr, 0);
  return memory->widenedFrom.value_or(node.type);
}

bool Handle::wasReached() const { return core(this).reached; }
bool Handle::isCaptured() const {
  const ir::Node& node = core(this);
  return node.capture != 0 || (node.grad && node.grad->capture != 0);
}
bool Handle::isBoolean() const { return core(this).isBoolean; }

float Handle::scalar() {
  if (!val()) throwError("scalar: {} has no value; call forward() first", describe(core(this)));
  return val()->scalar();
}

Ptr<ExpressionGraph> Handle::graph() {
  const ir::Tape* tape = core(this).tape;
  return tape ? graphOf(*tape).weak_from_this().lock() : nullptr;
}

bool Handle::trainable() { return core(this).trainable; }
void Handle::setTrainable(bool trainable) { core(this).trainable = trainable; }
bool Handle::memoize() { return core(this).memoized; }
void Handle::setMemoize(bool memoize) { core(this).memoized = memoize && !core(this).cleared; }
size_t Handle::getId() { return core(this).id; }
void Handle::setId(size_t id) { core(this).id = id; }

const std::string& Handle::name() const {
  static const Notes kDefaults;
  return (notes_ ? *notes_ : kDefaults).name;
}

void Handle::set_name(const std::string& name) { notes().name = name; }

Expr Handle::child(size_t i) {
  if (i >= children().size()) {
    throwError("child: {} has {} inputs, so none numbered {}", describe(core(this)),
               children().size(), i);
  }
  return children()[i];
}

void Handle::debug(const std::string& message) {
  notes().debugged = core(this).observed = true;
  notes_->debugMessage = message;
}

bool Handle::marked_for_debug() { return notes_ && notes_->debugged; }
const std::string& Handle::debug_message() { return notes().debugMessage; }

void Handle::record(Ptr<AutoTunerRecorder> recorder, size_t hash, bool stop) {
  if (core(this).inputs().empty() && children().empty()) return;
  core(this).observed = true;
  notes().recorder = std::move(recorder);
  notes_->recorderHash = hash;
  notes_->recorderStops = stop;
}

void Handle::markCheckpoint() { core(this).checkpoint = true; }

bool Handle::isCheckpoint() const {
  const ir::Node& node = core(this);
  const bool hadInputs = node.detached && node.op != ir::Op::Param && node.op != ir::Op::Constant;
  return hadInputs ? node.checkpoint : isCheckpointNode(node);
}

void Handle::setSubtape(Ptr<std::list<Expr>> subtape) { notes().subtape = std::move(subtape); }

Ptr<std::list<Expr>> Handle::getSubtape() {
  if (notes_ && notes_->subtape) return notes_->subtape;
  ir::Node& node = core(this);
  if (!node.checkpoint || !node.done || !node.tape || !detail::GraphState::of(node).checkpointing)
    return nullptr;

  auto stretch = New<std::list<Expr>>();
  std::unordered_set<const ir::Node*> seen;
  for (std::vector<ir::Node*> open{&node}; !open.empty();) {
    const ir::Node* user = open.back();
    open.pop_back();
    for (ir::Node* input : user->inputs()) {
      if (isCheckpointNode(*input) || !seen.insert(input).second) continue;
      stretch->push_back(exprOf(*input));
      open.push_back(input);
    }
  }
  stretch->sort([](const Expr& a, const Expr& b) { return a->getId() < b->getId(); });
  return stretch->empty() ? nullptr : stretch;
}

}  // namespace weft
