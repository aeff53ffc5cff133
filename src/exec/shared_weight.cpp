#include "exec/shared_weight.h"

namespace weft::exec {
namespace {

struct SharedWeightHook final : ir::Hook {
  explicit SharedWeightHook(Ptr<SharedWeight> shared) : weight(std::move(shared)) {}

  // Keeps the weight alive for as long as anything points into it.
  struct Piece final : MemoryPiece {
    Piece(Ptr<SharedWeight> owner, size_t bytes)
        : MemoryPiece(static_cast<uint8_t*>(const_cast<void*>(owner->value())), bytes, nullptr),
          weight(std::move(owner)) {}
    Ptr<SharedWeight> weight;
  };

  bool isOpaque() const override { return false; }
  void run(ir::Node& node) override {
    const MemoryPiece::PtrType piece = new Piece(weight, node.bytes());
    node.bind(piece, piece->data());
  }

  Ptr<SharedWeight> weight;
};

}  // namespace

SharedWeight* SharedWeight::of(const ir::Node& node) {
  const auto* hook = dynamic_cast<const SharedWeightHook*>(node.hook.get());
  return hook ? hook->weight.get() : nullptr;
}

void SharedWeight::attach(Ptr<SharedWeight> weight, ir::Node& parameter) {
  parameter.hook = std::make_unique<SharedWeightHook>(std::move(weight));
  parameter.done = true;
}

const void* SharedWeight::value() {
  const std::lock_guard lock(mutex_);
  if (!kept_.data) kept_ = read_(Type::float32);
  return kept_.data.get();
}

bool SharedWeight::hasValue() {
  const std::lock_guard lock(mutex_);
  return kept_.data != nullptr;
}

SharedWeight::Packed SharedWeight::packed(
    const ir::PackedForm::Key& key, const std::string& backEnd, Type preferred,
    const std::function<Packed(const Source&, const Allocate&)>& pack) {
  const std::lock_guard lock(mutex_);
  const std::tuple name{key.first.words, key.second, backEnd};
  if (const auto found = forms_.find(name); found != forms_.end()) return found->second;
  const auto allocate = [&](size_t bytes) {
    const std::lock_guard roomLock(room_->mutex);
    return room_->blocks.emplace_back(room_->pool->allocate(bytes))->data<float>();
  };
  return forms_[name] = pack(kept_.data && !kept_.isMapped ? kept_ : read_(preferred), allocate);
}

}  // namespace weft::exec
