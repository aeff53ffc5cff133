#include "graph/parameter_store.h"

#include "core/pool.h"
#include "core/shapes.h"
#include "graph/faces.h"
#include "ir/tape.h"
#include "weft/parameters.h"

namespace weft {
namespace detail {
namespace {

size_t bytesOf(const ir::Node& node) { return requiredBytes(node.shape, node.type); }
size_t unitsOf(const ir::Node& node) {
  return (bytesOf(node) + Pool::kAlignment - 1) / Pool::kAlignment;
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
  node.memoized = node.trainable = false;
  node.pinned = true;
}

}  // namespace

void ParameterStore::add(const Expr& parameter) {
  byName[parameter->name()] = index[parameter->name()] = parameter;
  list.push_back(parameter);
  values_.isCurrent = gradients_.isCurrent = false;
}

void ParameterStore::erase(const std::string& name) {
  const Expr parameter = byName.at(name);
  demote(parameter);
  std::erase(list, parameter);
  index.erase(name);
  byName.erase(name);
  values_.isCurrent = gradients_.isCurrent = false;
}

void ParameterStore::clear() {
  for (const Expr& parameter : list) {
    if (ir::Tape* tape = coreOf(parameter).tape; tape && parameter == list[0])
      tape->forgetMemoized();
    demote(parameter);
  }
  list.clear();
  index.clear();
  byName.clear();
  mapped_.clear();
  values_ = gradients_ = {};
}

void ParameterStore::layOut(Slab& slab, bool forGradients) {
  if (slab.isCurrent) return;
  size_t units = 0;
  list.clear();
  for (const auto& [name, parameter] : byName) {
    if (!coreOf(parameter).tape) throwError("the graph of parameter '{}' is gone", name);
    list.push_back(parameter);
    if (forGradients || !mapped_.contains(name)) units += unitsOf(coreOf(parameter));
  }
  MemorySpace& space = *MemorySpace::of(backend_.get());
  slab = {allocateAlone(space, units * Pool::kAlignment), true};

  uint8_t* place = slab.memory->data();
  for (const auto& [name, parameter] : byName) {
    ir::Node& node = forGradients ? gradientOf(coreOf(parameter)) : coreOf(parameter);
    if (!forGradients && mapped_.contains(name)) continue;
    if (node.data) space.copy(place, node.data, bytesOf(node));
    node.bind(slab.memory, place);
    forGradients ? parameter->grad() : parameter->val();  // moves the tensors that programs hold
    place += unitsOf(node) * Pool::kAlignment;
  }
}

void ParameterStore::allocateValues() { layOut(values_, false); }
void ParameterStore::allocateGradients() { layOut(gradients_, true); }

void ParameterStore::freeGradients() {
  for (const Expr& parameter : list) {
    coreOf(parameter).grad.reset();
    parameter->grad().reset();
  }
  gradients_ = {};
}

void ParameterStore::zeroGradients(bool evenReached) {
  constexpr uint8_t kZero = 0;
  allocateGradients();
  for (const Expr& parameter : list) {
    const ir::Node& node = coreOf(parameter);
    if (node.grad && (evenReached || !node.adjoint))
      node.tape->space->fill(node.grad->data, &kZero, 1, bytesOf(node));
  }
}

void ParameterStore::keepOutside(const ir::Node& parameter) {
  mapped_.insert(parameter.face->name());
}

void ParameterStore::mapValue(ir::Node& parameter, const Tensor& memory) {
  const std::string& name = parameter.face->name();
  if (memory) {
    keepOutside(parameter);
    adopt(parameter, memory);
    parameter.face->val();
  } else if (mapped_.erase(name) > 0) {
    values_.isCurrent = false;
  }
}

Tensor ParameterStore::wholeOf(const Slab& slab) const {
  const size_t bytes = slab.memory->size();
  return TensorBase::New(MemoryPiece::New(slab.memory->data(), bytes, slab.memory),
                         {1, toExtent(static_cast<int64_t>(bytes / sizeOf(type_)))}, type_,
                         backend_);
}

Tensor ParameterStore::values() {
  if (!mapped_.empty()) throwError("vals: mapped parameters do not lie in one tensor");
  allocateValues();
  return wholeOf(values_);
}

Tensor ParameterStore::gradients() {
  if (!mapped_.empty()) throwError("grads: mapped parameters have no gradients");
  allocateGradients();
  return wholeOf(gradients_);
}

}  // namespace detail

std::vector<Expr>::const_iterator Parameters::begin() const { return store_->list.begin(); }
std::vector<Expr>::const_iterator Parameters::end() const { return store_->list.end(); }
size_t Parameters::size() const { return store_->list.size(); }

Expr Parameters::get(const std::string& name) const {
  const auto found = store_->index.find(name);
  return found == store_->index.end() ? nullptr : found->second;
}

std::map<std::string, Expr>& Parameters::getMap() { return store_->byName; }
Tensor Parameters::vals() { return store_->values(); }
Tensor Parameters::grads() { return store_->gradients(); }
void Parameters::allocateForward() { store_->allocateValues(); }
void Parameters::allocateBackward() { store_->allocateGradients(); }
void Parameters::freeBackward() { store_->freeGradients(); }
void Parameters::set_zero_adjoint() { store_->zeroGradients(true); }
void Parameters::clear() { store_->clear(); }

}  // namespace weft
