#include "graph/parameter_store.h"

#include <algorithm>

#include "core/pool.h"
#include "core/shapes.h"
#include "exec/shared_weight.h"
#include "graph/narrow_parameter.h"
#include "graph/node_handle.h"
#include "ir/tape.h"
#include "weft/parameters.h"

namespace weft {
namespace detail {
namespace {

size_t bytesOf(const ir::Node& node) { return requiredBytes(node.shape, node.type); }

size_t paddedBytesOf(const ir::Node& node) {
  return (bytesOf(node) + Pool::kAlignment - 1) / Pool::kAlignment * Pool::kAlignment;
}

bool isSomeoneElses(const ir::Node& parameter) {
  const ParameterMemory* memory = memoryOf(parameter);
  return exec::SharedWeight::of(parameter) || (memory && memory->isMapped());
}

// A gradient is a leaf that, like its parameter, outlives clear().
ir::Node& gradientOf(ir::Node& parameter) {
  if (!parameter.grad) {
    parameter.grad = new ir::Node(*parameter.tape, ir::Op::Param, parameter.type, parameter.shape);
    parameter.grad->done = true;
  }
  return *parameter.grad;
}

// From now on it is an ordinary leaf, which the next clear() ends.
void demote(const Expr& parameter) {
  ir::Node& node = coreOf(parameter);
  node.op = ir::Op::Constant;
  node.memoized = node.trainable = node.isNarrow = false;
  node.pinned = true;
}

/// Where each piece that has moved was before.
using Moves = std::unordered_map<const MemoryPiece*, const uint8_t*>;

void moveViews(ir::Tape& tape, const Moves& moves) {
  if (moves.empty()) return;
  for (const ir::Ref& node : tape.aliveNodes(true)) {
    if (const auto move = moves.find(node->storage.get()); move != moves.end())
      node->data = node->storage->data() + (node->data - move->second);
  }
}

bool isZeroOnHost(const ir::Node& node) {
  return node.tape->space->isHost() &&
         std::all_of(node.data, node.data + bytesOf(node), [](uint8_t byte) { return byte == 0; });
}

}  // namespace

ParameterMemory* memoryOf(const ir::Node& parameter) {
  return dynamic_cast<ParameterMemory*>(parameter.storage.get());
}

void ParameterStore::add(const Expr& parameter) {
  byName[parameter->name()] = index[parameter->name()] = parameter;
  list_.push_back(parameter);
  uninitialized_.push_back(parameter);
  isListSorted_ = flats_[kValues].isWhole = flats_[kGradients].isWhole = false;
}

void ParameterStore::erase(const std::string& name) {
  const Expr parameter = byName.at(name);
  demote(parameter);
  std::erase(list_, parameter);
  std::erase(uninitialized_, parameter);
  index.erase(name);
  byName.erase(name);
  flats_[kValues].isWhole = flats_[kGradients].isWhole = false;
}

void ParameterStore::clear() {
  for (const Expr& parameter : list_) {
    if (ir::Tape* tape = coreOf(parameter).tape; tape && parameter == list_[0])
      tape->forgetMemoized();
    demote(parameter);
  }
  *this = ParameterStore(type_, backend_, writes_);
}

const std::vector<Expr>& ParameterStore::list() {
  if (!std::exchange(isListSorted_, true))
    std::ranges::transform(byName, list_.begin(), [](const auto& entry) { return entry.second; });
  return list_;
}

void ParameterStore::place(std::vector<ir::Node*> parameters, Side side) {
  const auto nameOf = [](const ir::Node* node) -> const std::string& {
    return node->handle->name();
  };
  std::ranges::sort(parameters, {}, nameOf);
  size_t bytes = 0;
  for (const ir::Node* parameter : parameters) {
    if (!parameter->tape) throwError("the graph of parameter '{}' is gone", nameOf(parameter));
    bytes += paddedBytesOf(*parameter);
  }
  const Ptr<MemorySpace>& space = MemorySpace::of(backend_.get());
  // The spare byte keeps the parameters of two blocks from looking like neighbours.
  const MemoryPiece::PtrType block = allocateAlone(*space, bytes + 1);
  uint8_t* next = block->data();
  std::vector<IPtr<ParameterMemory>> parts;
  Moves moves;
  for (ir::Node* parameter : parameters) {
    ir::Node& node = side == kGradients ? gradientOf(*parameter) : *parameter;
    IPtr<ParameterMemory> memory = memoryOf(node);
    if (memory) {
      space->copy(next, node.data, bytesOf(node));
      moves[memory.get()] = node.data;
    } else {
      memory = new ParameterMemory(space, bytesOf(node), side == kValues ? writes_ : nullptr);
      node.bind(memory, next);
    }
    memory->moveTo(next, block, false);
    if (node.isNarrow) {
      memory->widenedFrom = narrowFormOf(node).type;
      finishWidening(node);
    }
    parts.push_back(memory);
    next += paddedBytesOf(node);
  }
  Flat& flat = flats_[side];
  if (parameters.size() == byName.size()) {
    if (flat.memory) flat.memory->retire();
    flat = {new FlatMemory(block, bytes, std::move(parts)), true};
  }
  if (!parameters.empty()) moveViews(*parameters[0]->tape, moves);
}

const std::vector<Expr>& ParameterStore::allocateNew() {
  std::erase_if(uninitialized_, [](const Expr& parameter) { return coreOf(parameter).done; });
  std::vector<ir::Node*> unplaced;
  for (const Expr& parameter : uninitialized_) {
    if (!coreOf(parameter).data) unplaced.push_back(&coreOf(parameter));
  }
  allocateValues(std::move(unplaced));
  return uninitialized_;
}

void ParameterStore::allocateValues(std::vector<ir::Node*> parameters) {
  std::erase_if(parameters,
                [](const ir::Node* node) { return memoryOf(*node) && !isSomeoneElses(*node); });
  if (!parameters.empty()) place(std::move(parameters), kValues);
}

void ParameterStore::mapValue(ir::Node& parameter, const MemoryPiece::PtrType& memory) {
  IPtr<ParameterMemory> own = memoryOf(parameter);
  if (!own) own = new ParameterMemory(MemorySpace::of(backend_.get()), bytesOf(parameter), writes_);
  const uint8_t* before = own->data();
  own->moveTo(memory->data(), memory, true);
  own->stamp();
  // Only a parameter that has been read can have views.
  if (before && parameter.done) {
    moveViews(*parameter.tape, {{own.get(), before}});
  } else {
    parameter.bind(own, own->data());
  }
  if (Flat& flat = flats_[kValues]; flat.memory) std::exchange(flat, {}).memory->retire();
}

void ParameterStore::allocateGradients() {
  std::vector<ir::Node*> lacking;
  for (const Expr& parameter : list_) {
    ir::Node& node = coreOf(parameter);
    if (node.tape) gradientsBelow_ = node.tape->nextSerial;
    if (!node.grad && node.trainable && isFloat(type_)) lacking.push_back(&node);
  }
  if (!lacking.empty()) place(std::move(lacking), kGradients);
}

void ParameterStore::allocateGradientIfDue(ir::Node& parameter) {
  if (!parameter.grad && parameter.serial < gradientsBelow_) place({&parameter}, kGradients);
}

void ParameterStore::freeGradients() {
  gradientsBelow_ = 0;
  for (const Expr& parameter : list_) {
    coreOf(parameter).grad.reset();
    coreOf(parameter).reached = false;
    parameter->forgetGradient();
  }
  flats_[kGradients] = {};
}

void ParameterStore::forgetReached() {
  for (const Expr& parameter : list_) coreOf(parameter).reached = false;
}

void ParameterStore::zeroUnreachedGradients() {
  constexpr uint8_t kZero = 0;
  allocateGradients();
  for (const Expr& parameter : list_) {
    const ir::Node& node = coreOf(parameter);
    if (node.reached) continue;
    // A frozen parameter's gradient takes no memory for as long as it is only read.
    if (node.grad && (node.trainable || !isZeroOnHost(*node.grad)))
      node.tape->space->fill(node.grad->data, &kZero, 1, bytesOf(node));
  }
}

Tensor ParameterStore::flat(Side side) {
  if (!flats_[side].isWhole) {
    std::vector<ir::Node*> all;
    for (const Expr& parameter : list_) {
      if (isSomeoneElses(*all.emplace_back(&coreOf(parameter))))
        throwError("{}", side == kValues ? "vals: mapped parameters do not lie in one tensor"
                                         : "grads: mapped parameters have no gradients");
    }
    place(std::move(all), side);
  }
  const IPtr<FlatMemory>& memory = flats_[side].memory;
  return TensorBase::New(MemoryPiece::New(memory->data(), memory->size(), memory),
                         {1, toExtent(static_cast<int64_t>(memory->size() / sizeOf(type_)))}, type_,
                         backend_);
}

Tensor ParameterStore::values() { return flat(kValues); }
Tensor ParameterStore::gradients() { return flat(kGradients); }

}  // namespace detail

std::vector<Expr>::const_iterator Parameters::begin() const { return store_->list().begin(); }
std::vector<Expr>::const_iterator Parameters::end() const { return store_->list().end(); }
size_t Parameters::size() const { return store_->byName.size(); }

Expr Parameters::get(const std::string& name) const {
  const auto found = store_->index.find(name);
  return found == store_->index.end() ? nullptr : found->second;
}

std::map<std::string, Expr>& Parameters::getMap() { return store_->byName; }
Tensor Parameters::vals() { return store_->values(); }
Tensor Parameters::grads() { return store_->gradients(); }
void Parameters::allocateForward() { store_->allocateNew(); }
void Parameters::allocateBackward() { store_->allocateGradients(); }
void Parameters::freeBackward() { store_->freeGradients(); }
void Parameters::set_zero_adjoint() {
  store_->forgetReached();
  store_->zeroUnreachedGradients();
}
void Parameters::clear() { store_->clear(); }

}  // namespace weft
