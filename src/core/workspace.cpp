#include "core/workspace.h"

#include "weft/tensor.h"

namespace weft {

MemoryPiece::PtrType allocatePiece(Pool& pool, size_t bytes) {
  const MemoryPiece::PtrType block = pool.allocate(bytes);
  return MemoryPiece::New(block->data(), bytes, block);
}

MemoryPiece::PtrType Workspace::alloc(size_t bytes) {
  return *handedOut_.insert(allocatePiece(*pool_, bytes)).first;
}

bool Workspace::free(const MemoryPiece::PtrType& piece) {
  if (handedOut_.erase(piece) == 0) return false;
  piece->detach();
  return true;
}

void Workspace::clear() {
  for (const MemoryPiece::PtrType& piece : handedOut_) piece->detach();
  handedOut_.clear();
  pool_->mergeChunks();
}

TensorAllocator::TensorAllocator(Ptr<Backend> backend)
    : TensorAllocator(backend, New<Workspace>(MemorySpace::of(backend.get()))) {}

TensorAllocator::TensorAllocator(Ptr<Backend> backend, Ptr<Allocator> allocator)
    : backend_(std::move(backend)), allocator_(std::move(allocator)) {
  if (!backend_ || !allocator_) throwError("TensorAllocator: the backend or the allocator is null");
}

void TensorAllocator::allocate(Tensor& tensor, Shape shape, Type type) {
  const bool fits =
      tensor && tensor->shape() == shape && tensor->type() == type && tensor->memory()->data();
  if (fits) return;
  tensor = TensorBase::New(allocator_->alloc(requiredBytes(shape, type)), shape, type, backend_);
}

void TensorAllocator::free(const Tensor& tensor) {
  if (tensor) allocator_->free(tensor->memory());
}

}  // namespace weft
