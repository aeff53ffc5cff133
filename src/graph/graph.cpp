// Set-up, constants and memory.
#include <algorithm>
#include <atomic>
#include <iostream>

#include "core/shapes.h"
#include "graph/node_handle.h"
#include "graph/state.h"

namespace weft {

using detail::GraphState;

namespace {

std::atomic<bool> informs{false};

Tensor newTensor(const GraphState& state, const Expr& like, bool outlivesClear) {
  Pool& pool = outlivesClear ? *state.memoPool : state.workspace->pool();
  return TensorBase::New(allocatePiece(pool, requiredBytes(like->shape(), like->value_type())),
                         like->shape(), like->value_type(), state.context);
}

}  // namespace

void detail::startInforming() { informs = true; }

void detail::inform(const std::string& message) {
  if (informs) std::cerr << message + '\n';
}

void detail::checkNodeShape(const std::string& call, const Shape& shape, Type type) {
  if (std::ranges::any_of(shape, [](int extent) { return extent < 0; })) {
    throwError("{}: shape {} has a negative extent", call, bracketed(shape));
  }
  requiredBytes(shape, type);
}

GraphState::~GraphState() {
  if (workspaceUsers) std::erase(*workspaceUsers, this);
}

GraphState& GraphState::ready(const char* call) {
  if (!context) throwError("{}: the graph has no device; call setDevice first", call);
  return *this;
}

ir::Node& GraphState::own(const char* call, const Expr& expr) const {
  if (expr && coreOf(expr).tape && coreOf(expr).tape != &tape) {
    throwError("{}: {} belongs to another graph", call, describe(coreOf(expr)));
  }
  return usableCore(call, expr);
}

void GraphState::useWorkspace(Ptr<Workspace> memory, Ptr<std::vector<GraphState*>> users) {
  if (workspaceUsers) std::erase(*workspaceUsers, this);
  workspace = std::move(memory);
  workspaceUsers = std::move(users);
  workspaceUsers->push_back(this);
  tensorAllocator = New<TensorAllocator>(context, workspace);
}

ExpressionGraph::ExpressionGraph(bool inference) : state_(std::make_unique<GraphState>(this)) {
  state_->tape.inference = inference;
}

ExpressionGraph::~ExpressionGraph() = default;

void ExpressionGraph::setDevice(DeviceId id, Ptr<Device> memory) {
  if (state_->context) return;
  if (memory && id.type == DeviceType::gpu && memory->getDeviceId() != id)
    throwError("setDevice: {} cannot work in the memory of {}", id, memory->getDeviceId());
  const auto context = New<exec::Context>(id);
  context->setReal(state_->tape.real);
  state_->context = context;
  state_->tape.space = context->space().get();
  state_->tape.hasGpuKernels = context->gpuKernels() != nullptr;
  state_->memoPool = INew<Pool>(context->space());
  state_->useWorkspace(New<Workspace>(context->space(), std::move(memory)),
                       New<std::vector<GraphState*>>());
  state_->storeOf(state_->defaultType);
  detail::inform(formatMessage("[graph] {} with {} kernels on {} threads", id,
                               state_->context->getInstructionSet(),
                               state_->context->getThreads()));
}

DeviceId ExpressionGraph::getDeviceId() {
  return state_->ready("getDeviceId").context->getDeviceId();
}
Ptr<Backend> ExpressionGraph::getBackend() { return state_->ready("getBackend").context; }
bool ExpressionGraph::isInference() { return state_->tape.inference; }

bool ExpressionGraph::isTraining() { return state_->training && !isInference(); }
void ExpressionGraph::setTraining(bool training) { state_->training = training; }

void ExpressionGraph::setInference(bool inference) {
  // Training is about to change the parameters.
  if (!inference) state_->tape.forgetMemoized();
  state_->tape.seal();
  state_->tape.inference = inference;
}

Expr ExpressionGraph::constant(const Shape& shape, const Ptr<inits::NodeInitializer>& init,
                               Type type) {
  ir::Tape& tape = state_->ready("constant").tape;
  detail::checkNodeShape("constant", shape, type);
  if (!isInt(type) && !isFloat(type))
    throwError("constant: only a parameter can be of type {}", type);
  const ir::Ref node = new ir::Node(tape, ir::Op::Constant, type, shape);
  node->hook = detail::initializerHook("constant", init, shape);
  // For less, asking the system takes longer than the memory is worth.
  constexpr size_t kLeastFresh = size_t{1} << 20;
  if (init->wantsFreshPages() && node->bytes() >= kLeastFresh && tape.space->isHost()) {
    const MemoryPiece::PtrType pages = INew<Pool>()->allocate(node->bytes());
    avoidHugePages(pages->data(), pages->size());
    node->bind(pages, pages->data());
  }
  node->exposed = true;
  return exprOf(*tape.append(node, false));
}

Expr ExpressionGraph::constant(const Shape& shape, const Ptr<inits::NodeInitializer>& init) {
  return constant(shape, init, state_->defaultType);
}

Expr ExpressionGraph::zeros(const Shape& shape) { return constant(shape, inits::zeros()); }
Expr ExpressionGraph::zeros(const Shape& shape, Type type) {
  return constant(shape, inits::zeros(), type);
}
Expr ExpressionGraph::ones(const Shape& shape) { return constant(shape, inits::ones()); }
Expr ExpressionGraph::ones(const Shape& shape, Type type) {
  return constant(shape, inits::ones(), type);
}
Expr ExpressionGraph::dropoutMask(float p, const Shape& shape) {
  return constant(shape, inits::dropout(p));
}
Expr ExpressionGraph::dropoutMask(float p, const Shape& shape, Type type) {
  return constant(shape, inits::dropout(p), type);
}

Expr ExpressionGraph::indices(const std::vector<IndexType>& values) {
  return constant({toExtent(std::ssize(values))}, inits::fromVector(values), Type::uint32);
}

Expr ExpressionGraph::indices(const std::vector<IndexType>& values, Expr like, int axis) {
  const Shape ones = usableCore("indices", like).shape.fromAxes({});
  return constant(withExtent(ones, axis, toExtent(std::ssize(values))), inits::fromVector(values),
                  Type::uint32);
}

void ExpressionGraph::reserveWorkspaceMB(size_t megabytes) {
  constexpr size_t kMegabyte = size_t{1} << 20;
  state_->ready("reserveWorkspaceMB")
      .workspace->reserve(std::min(megabytes, SIZE_MAX / kMegabyte) * kMegabyte);
  detail::inform(
      formatMessage("[memory] the workspace has {} MB", state_->workspace->size() / kMegabyte));
}

void ExpressionGraph::reuseWorkspace(Ptr<ExpressionGraph> other) {
  if (!other) throwError("reuseWorkspace: the other graph is null");
  const GraphState& owner = other->state_->ready("reuseWorkspace");
  if (state_->ready("reuseWorkspace").tape.space->device != owner.tape.space->device)
    throwError("reuseWorkspace: the graphs are on {} and on {}", getDeviceId(),
               other->getDeviceId());
  state_->useWorkspace(owner.workspace, owner.workspaceUsers);
}

void ExpressionGraph::setCheckpointing(bool checkpointing) {
  state_->checkpointing = checkpointing;
}
bool ExpressionGraph::isCheckpointing() { return state_->checkpointing; }
Ptr<Allocator> ExpressionGraph::allocator() { return state_->ready("allocator").workspace; }
Ptr<TensorAllocator> ExpressionGraph::getTensorAllocator() {
  return state_->ready("getTensorAllocator").tensorAllocator;
}

void ExpressionGraph::allocateForward(Expr node) {
  ir::Node& core = state_->ready("allocateForward").own("allocateForward", node);
  if (node->val()) return;
  if (core.op == ir::Op::Param) {
    state_->storeOf(core.type).allocateNew();
  } else if (core.op == ir::Op::User) {
    node->val() = newTensor(*state_, node, core.memoized);
  } else if (!core.data) {
    const auto block =
        (core.memoized ? *state_->memoPool : state_->workspace->pool()).allocate(core.bytes());
    core.bind(block, block->data());
  }
}

void ExpressionGraph::allocateBackward(Expr node) {
  const ir::Node& core = state_->ready("allocateBackward").own("allocateBackward", node);
  if (core.op == ir::Op::Param) {
    state_->storeOf(core.type).allocateGradients();
  } else if (!node->grad()) {
    node->grad() = newTensor(*state_, node, false);
  }
}

void ExpressionGraph::free(const Tensor& tensor) {
  const MemoryPiece::PtrType piece = tensor ? tensor->memory() : nullptr;
  if (!piece || state_->ready("free").workspace->free(piece)) return;
  if (piece->owner() != piece && Pool::isBlock(*piece->owner())) piece->detach();
}

void ExpressionGraph::checkNaN(Tensor tensor, bool& isNaN, bool& isInf) {
  if (!tensor) throwError("checkNaN: the tensor is null");
  const detail::NonFinite found = detail::findNonFinite(*tensor, tensor->size());
  isNaN = found.hasNaN;
  isInf = found.hasInfinity;
}

void ExpressionGraph::setThrowNaN(bool throwNaN) { state_->inspector.throwsOnNaN = throwNaN; }
bool ExpressionGraph::getThrowNaN() { return state_->inspector.throwsOnNaN; }

}  // namespace weft
