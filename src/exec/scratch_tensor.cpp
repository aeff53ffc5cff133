#include "exec/scratch_tensor.h"

#include "exec/context.h"
#include "weft/functional.h"

namespace weft::exec {

Tensor scratchTensor(const Shape& shape, Type type, Ptr<Backend> backend) {
  const size_t bytes = requiredBytes(shape, type);
  auto* context = dynamic_cast<Context*>(backend.get());
  return TensorBase::New(
      context ? context->allocateScratch(bytes) : allocateAlone(*MemorySpace::host(), bytes), shape,
      type, std::move(backend));
}

Tensor convertedTensor(const Tensor& tensor, Type type) {
  if (tensor->type() == type) return tensor;
  Tensor converted = scratchTensor(tensor->shape(), type, tensor->getBackend());
  CopyCast(converted, tensor);
  return converted;
}

}  // namespace weft::exec
