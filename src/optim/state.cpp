// Which parameters an optimizer keeps memory for, and where.
#include "state.h"

#include <fnmatch.h>

#include <algorithm>

namespace weft::optim {

void Optimizer::State::findMembers() {
  std::vector<Member> members;
  for (const Expr& parameter : parameters()) members.push_back({parameter, &ordinary});
  for (const ParameterGroup& group : options.groups) {
    bool matchesAny = false;
    for (Member& member : members) {
      if (fnmatch(group.pattern.c_str(), member.parameter->name().c_str(), 0) != 0) continue;
      matchesAny = true;
      if (member.group == &ordinary) member.group = &group;
    }
    if (!matchesAny) throwError("optimizer: no parameter's name matches '{}'", group.pattern);
  }
  flat.members = std::move(members);
  parameters().allocateForward();
  if (options.team->size() == 1) return;
  for (const Member& member : flat.members) {
    // One that is frozen in its file's type is not widened for this: all have read that file.
    if (member.parameter->storedType() == member.parameter->value_type() &&
        !omits(member.parameter))
      options.team->startBroadcast(member.parameter->val(), 0);
  }
  options.team->wait();
}

void Optimizer::State::allocateBuffers() {
  sharding = std::make_unique<Sharding>(options.team, flat);
  buffers.clear();
  memory = New<TensorAllocator>(graph->getBackend());
  const Type type = memoryType(graph->getDefaultElementType());
  for (Tensor* number : {&norm, &isFinite, &gradientFactor})
    memory->allocate(*number = nullptr, {1, 1}, type);
  memory->allocate(squares = nullptr, {1, static_cast<int>(flat.members.size()) + 1}, type);
  const bool isAdam = options.algorithm == Algorithm::adam;
  for (const auto& [name, isNeeded] : {std::pair(kAverage, options.smoothing > 0),
                                       {kVelocity, options.momentum > 0},
                                       {kSquares, options.algorithm == Algorithm::adagrad},
                                       {kFirstMoment, isAdam},
                                       {kSecondMoment, isAdam}}) {
    if (!isNeeded) continue;
    buffers.push_back({name, nullptr});
    memory->allocate(buffers.back().tensor, {1, static_cast<int>(sharding->own().count)}, type);
    buffers.back().tensor->set(0.f);
  }
  if (options.smoothing > 0) startAverages();
}

void Optimizer::State::startAverages() const {
  for (const auto& run : flat.runs(sharding->own(), false, always))
    CopyCast(partOf(buffers.front(), run.range), FlatParameters::valuesOf(run));
}

void Optimizer::State::prepare(const std::function<bool(const Member&)>& wanted) {
  for (const Type type : graph->parameterTypes()) {
    if (!isFloat(type) || type == graph->getDefaultElementType()) continue;
    for (const Expr& parameter : *graph->params(type)) {
      if (parameter->trainable())
        throwError("optimizer: the trainable parameter '{}' is {}, not the graph's default type",
                   parameter->name(), type);
    }
  }
  if (!sharding) findMembers();
  if (!std::ranges::equal(parameters(), flat.members, {}, {}, &Member::parameter))
    throwError("optimizer: the graph's parameters have changed since its first use");
  const auto isPlaced = [&](const Member& member) { return member.range || !wanted(member); };
  if (!sharding || !std::ranges::all_of(flat.members, isPlaced)) growBuffers(wanted);
  if (options.team->size() > 1 && flat.hasAll()) parameters().vals();
}

void Optimizer::State::growBuffers(const std::function<bool(const Member&)>& wanted) {
  std::vector<io::Item> kept;
  kept.reserve(buffers.size());
  for (const Buffer& buffer : buffers) kept.push_back(whole(buffer));
  const Ptr<TensorAllocator> keptMemory = memory;
  const std::vector<Member> before = flat.members;
  flat.layOut(wanted);
  allocateBuffers();
  for (size_t i = 0; i < before.size(); ++i) {
    const std::optional<Range>& old = before[i].range;
    for (size_t j = 0; old && j < buffers.size(); ++j)
      setPart(buffers[j], flat.members[i], kept[j].data() + old->first * sizeOf(kept[j].type));
  }
}

void Optimizer::State::prepareGradients() {
  if (options.team->size() > 1 && flat.hasAll()) parameters().grads();
  parameters().allocateBackward();
}

io::Item Optimizer::State::whole(const Buffer& buffer) const {
  io::Item item{buffer.name, {1, static_cast<int>(flat.elements())}, buffer.tensor->type()};
  if (options.team->size() == 1 && graph->getDeviceId().type == DeviceType::cpu) {
    item.mapped = true;
    item.ptr = buffer.tensor->data<const char>();
  } else if (options.team->size() == 1) {
    buffer.tensor->get(item, buffer.name);
  } else {
    TensorAllocator scratch(graph->getBackend());
    Tensor all;
    scratch.allocate(all, item.shape, item.type);
    all->subtensor(sharding->own().first, sharding->own().count)->copyFrom(buffer.tensor);
    sharding->share(all);
    all->get(item, buffer.name);
  }
  return item;
}

Tensor Optimizer::State::partOf(const Buffer& buffer, Range range) const {
  return buffer.tensor->subtensor(range.first - sharding->own().first, range.count);
}

void Optimizer::State::setPart(const Buffer& buffer, const Member& member,
                               const char* elements) const {
  const Range all = member.range.value_or(Range());
  const Range own = all.within(sharding->own());
  if (own.count == 0) return;
  const Tensor part = partOf(buffer, own);
  part->set(io::Item{.shape = part->shape(),
                     .type = part->type(),
                     .mapped = true,
                     .ptr = elements + (own.first - all.first) * sizeOf(part->type())});
}

void Optimizer::State::markWritten(bool onlyStepping) const {
  for (const Member& member : flat.members) {
    if (member.range && (member.steps || !onlyStepping)) member.parameter->val()->markWritten();
  }
}

}  // namespace weft::optim
