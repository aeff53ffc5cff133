// Finding, creating and initializing parameters.
#include <algorithm>
#include <set>

#include "core/shapes.h"
#include "graph/node_handle.h"
#include "graph/state.h"

namespace weft {

using detail::GraphState;

namespace {

class InitializerHook final : public ir::Hook, public Recycled<InitializerHook> {
 public:
  explicit InitializerHook(Ptr<inits::NodeInitializer> init) : init_(std::move(init)) {}

  bool isOpaque() const override { return init_ && !init_->isSelfContained(); }
  inits::Replay replay() const override {
    return init_ ? init_->replay() : inits::Replay::keepsValues;
  }

  void run(ir::Node& node) override {
    GraphState& state = GraphState::of(node);
    const bool isParameter = node.op == ir::Op::Param;
    const Tensor tensor = tensorOf(node);
    // Nothing has read a new parameter, so what the initializer does to it need not be watched.
    if (isParameter)
      tensor->reset(
          MemoryPiece::New(node.data, tensor->memory()->size(), detail::memoryOf(node)->holder()));
    try {
      (node.capture != 0 ? init_ : std::exchange(init_, nullptr))->apply(tensor);
    } catch (...) {
      // A parameter without a value would break every later step.
      if (isParameter) state.storeOf(node.type).erase(node.handle->name());
      throw;
    }
    if (tensor->data<const uint8_t>() == node.data) return;

    // The initializer offers memory to use in place, which training must not write to.
    if (!isParameter) {
      adopt(node, tensor);
    } else if (state.tape.inference) {
      state.storeOf(node.type).mapValue(node, tensor->memory());
    } else {
      tensorOf(node)->copyFrom(tensor);
    }
  }

 private:
  Ptr<inits::NodeInitializer> init_;
};

}  // namespace

std::unique_ptr<ir::Hook> detail::initializerHook(const std::string& call,
                                                  const Ptr<inits::NodeInitializer>& init,
                                                  const Shape& shape) {
  if (!init) throwError("{}: the initializer is null", call);
  try {
    init->check(shape);
  } catch (const Error& error) {
    throwError("{}: {}", call, error.what());
  }
  return std::make_unique<InitializerHook>(init);
}

std::string GraphState::fullName(const std::string& name) const {
  return nameSpace.empty() ? name : nameSpace + "::" + name;
}

Expr GraphState::findParameter(const std::string& name) const {
  for (const auto& [type, set] : parameterSets) {
    if (Expr parameter = set.facade->get(name)) return parameter;
  }
  return nullptr;
}

detail::ParameterStore& GraphState::storeOf(Type type) {
  ParameterSet& set = parameterSets[type];
  if (!set.store) {
    set.store = New<ParameterStore>(type, context, writes);
    set.facade = New<Parameters>(set.store);
  }
  return *set.store;
}

void GraphState::forgetReached() {
  for (const auto& [type, set] : parameterSets) set.store->forgetReached();
}

void GraphState::zeroUnreachedGradients() {
  for (const auto& [type, set] : parameterSets) set.store->zeroUnreachedGradients();
}

void GraphState::widen(std::vector<ir::Node*> parameters) {
  std::erase_if(parameters, [](const ir::Node* node) { return !node->isNarrow; });
  std::map<Type, std::vector<ir::Node*>> byType;
  for (ir::Node* node : std::set(parameters.begin(), parameters.end()))
    byType[node->type].push_back(node);
  for (auto& [type, nodes] : byType) storeOf(type).allocateValues(std::move(nodes));
}

Expr GraphState::createParameter(const std::string& name, const Shape& shape, Type type) {
  const ir::Ref node = new ir::Node(tape, ir::Op::Param, type, shape);
  tape.number(*node);
  node->exposed = node->trainable = true;
  node->memoized = tape.inference;
  Expr parameter = exprOf(*node);
  parameter->set_name(name);
  storeOf(type).add(parameter);
  return parameter;
}

Expr GraphState::parameter(const std::string& name, const Shape& shape,
                           const Ptr<inits::NodeInitializer>& init, std::optional<Type> type,
                           std::optional<bool> fixed) {
  Expr found = nameSpace.empty() ? findParameter(name) : findParameter(fullName(name));
  if (!found) {
    const std::string call = "param '" + fullName(name) + "'";
    if (reloaded) throwError("{}: the loaded model has no such parameter", call);
    detail::checkNodeShape(call, shape, type.value_or(defaultType));
    std::unique_ptr<ir::Hook> hook = detail::initializerHook(call, init, shape);
    found = createParameter(fullName(name), shape, type.value_or(defaultType));
    coreOf(found).hook = std::move(hook);
  }
  ir::Node& node = coreOf(found);
  if (node.shape != shape || node.type != type.value_or(node.type)) {
    throwError("param '{}': it is {} {}, but {} {} was asked for", fullName(name), node.type,
               bracketed(node.shape), type.value_or(node.type), bracketed(shape));
  }
  if (fixed) node.trainable = !*fixed;
  tape.enlist(node);
  return found;
}

Expr ExpressionGraph::param(const std::string& name, const Shape& shape,
                            const Ptr<inits::NodeInitializer>& init, bool fixed) {
  return state_->ready("param").parameter(name, shape, init, std::nullopt, fixed);
}

Expr ExpressionGraph::param(const std::string& name, const Shape& shape,
                            const Ptr<inits::NodeInitializer>& init, Type type, bool fixed) {
  return state_->ready("param").parameter(name, shape, init, type, fixed);
}

Expr ExpressionGraph::ensureParam(const std::string& name, const Shape& shape,
                                  const Ptr<inits::NodeInitializer>& init,
                                  std::optional<Type> type) {
  return state_->ready("param").parameter(name, shape, init, type, std::nullopt);
}

Expr ExpressionGraph::get(std::string name) {
  return state_->findParameter(state_->fullName(name));
}

Expr ExpressionGraph::get(std::string name, Type type) {
  Expr parameter = get(std::move(name));
  return parameter && parameter->value_type() == type ? parameter : nullptr;
}

void ExpressionGraph::switchParams(const std::string& ns) { state_->nameSpace = ns; }
void ExpressionGraph::setReloaded(bool reloaded) { state_->reloaded = reloaded; }
Type ExpressionGraph::getDefaultElementType() { return state_->defaultType; }

void ExpressionGraph::setDefaultElementType(Type type) {
  GraphState& state = *state_;
  if (type == state.defaultType) return;
  if (!parameterTypes().empty()) {
    throwError("setDefaultElementType: cannot change {} to {} once a parameter exists",
               state.defaultType, type);
  }
  const Type real = type == Type::float64 ? type : Type::float32;
  if (real != state.tape.real && !(state.tape.pending.empty() && state.tape.history.empty()))
    throwError("setDefaultElementType: cannot change {} to {} once a node exists; call clear()",
               state.defaultType, type);
  if (state.context) state.context->setReal(real);
  state.tape.real = real;
  state.defaultType = type;
  state.parameterSets.clear();
  if (state.context) state.storeOf(type);
}

std::vector<Type> ExpressionGraph::parameterTypes() {
  std::vector<Type> types;
  for (const auto& [type, set] : state_->parameterSets) {
    if (!set.store->byName.empty()) types.push_back(type);
  }
  return types;
}

Ptr<Parameters>& ExpressionGraph::params() {
  if (parameterTypes().size() > 1)
    throwError("params: there are parameters of several types; name one");
  return params(state_->defaultType);
}

Ptr<Parameters>& ExpressionGraph::params(Type type) {
  const auto set = state_->ready("params").parameterSets.find(type);
  if (set == state_->parameterSets.end()) throwError("params: there are no {} parameters", type);
  return set->second.facade;
}

}  // namespace weft
