#include "exec/shared_weight.h"

#include "ir/tape.h"

namespace weft::exec {
namespace {

struct SharedWeightHook final : ir::Hook {
  explicit SharedWeightHook(Ptr<SharedWeight> shared) : weight(std::move(shared)) {}

  // Keeps the weight alive for as long as anything points into it.
  struct Piece final : MemoryPiece {
    Piece(Ptr<SharedWeight> owner, const ir::Node& node)
        : MemoryPiece(static_cast<uint8_t*>(const_cast<void*>(owner->value(*node.tape->space))),
                      node.bytes(), nullptr),
          weight(std::move(owner)) {}
    void note(Access access, const uint8_t* /*start*/, size_t /*bytes*/) override {
      if (access == Access::write)
        throwError("a shared weight cannot be written to; load the model instead");
    }
    Ptr<SharedWeight> weight;
  };

  bool isOpaque() const override { return false; }
  inits::Replay replay() const override { return inits::Replay::keepsValues; }
  void run(ir::Node& node) override {
    const MemoryPiece::PtrType piece = new Piece(weight, node);
    node.bind(piece, piece->data());
  }

  Ptr<SharedWeight> weight;
};

SharedWeight::Source inOwnMemory(const SharedWeight::Source& source) {
  if (!source.isMapped) return source;
  const Ptr<uint8_t> copy = allocatePages(source.bytes);
  MemorySpace::host()->copy(copy.get(), source.data.get(), source.bytes);
  return {copy, source.type, source.bytes, false};
}

}  // namespace

SharedWeight* SharedWeight::of(const ir::Node& node) {
  const auto* hook = dynamic_cast<const SharedWeightHook*>(node.hook.get());
  return hook ? hook->weight.get() : nullptr;
}

void SharedWeight::attach(Ptr<SharedWeight> weight, ir::Node& parameter) {
  parameter.hook = std::make_unique<SharedWeightHook>(std::move(weight));
  parameter.done = true;
}

void* SharedWeight::Arena::allocate(const Ptr<MemorySpace>& space, size_t bytes) {
  const std::lock_guard lock(mutex_);
  IPtr<Pool>& pool = pools_[space->device];
  if (!pool) pool = INew<Pool>(space);
  return blocks_.emplace_back(pool->allocate(bytes))->data();
}

size_t SharedWeight::Arena::used() {
  const std::lock_guard lock(mutex_);
  size_t bytes = 0;
  for (const auto& [device, pool] : pools_) bytes += pool->used();
  return bytes;
}

const void* SharedWeight::value(MemorySpace& space) {
  const std::lock_guard lock(mutex_);
  if (space.isHost()) {
    if (!kept_.data) kept_ = inOwnMemory(read_({}));
    return kept_.data.get();
  }
  if (!keptOnGpus_.contains(space.device.no)) {
    const Source source = kept_.data ? kept_ : read_({});
    const MemoryPiece::PtrType copy = allocateAlone(space, source.bytes);
    space.upload(copy->data(), source.data.get(), source.bytes);
    space.synchronize();  // for the graphs of other threads
    keptOnGpus_[space.device.no] = copy;
  }
  return keptOnGpus_[space.device.no]->data();
}

bool SharedWeight::hasValue() {
  const std::lock_guard lock(mutex_);
  return kept_.data || !keptOnGpus_.empty();
}

SharedWeight::Packed SharedWeight::packed(const ir::PackedForm::Key& key, Context& context, Use use,
                                          const Pack& pack) {
  const std::lock_guard lock(mutex_);
  const std::tuple name{key.first.words, key.second, context.packingName()};
  if (const auto found = forms_.find(name); found != forms_.end()) return found->second;
  const auto allocate = [&](size_t bytes) {
    return static_cast<float*>(arena_->allocate(context.space(), bytes));
  };
  // The file may have the very integers, and the kept value would be rounded again.
  const Source source = kept_.data && use.encoding != kNibbleWeights ? kept_ : read_(use);
  if (context.space()->isHost())
    return forms_[name] = pack(source.data.get(), source.type, allocate);
  const MemoryPiece::PtrType copy = context.allocateScratch(source.bytes);
  context.space()->upload(copy->data(), source.data.get(), source.bytes);
  const Packed made = pack(copy->data(), source.type, allocate);
  context.synchronize();  // for the graphs of other threads
  return forms_[name] = made;
}

}  // namespace weft::exec
