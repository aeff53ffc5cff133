#include "exec/scratch_tensor.h"

#include "core/pages.h"
#include "weft/functional.h"

namespace weft::exec {
namespace {

class OwnedPiece final : public MemoryPiece {
 public:
  explicit OwnedPiece(size_t bytes) : pages_(allocatePages(bytes)) {
    data_ = pages_.get();
    size_ = bytes;
  }

 private:
  Pages pages_;
};

}  // namespace

Tensor scratchTensor(const Shape& shape, Type type, Ptr<Backend> backend) {
  return TensorBase::New(INew<OwnedPiece>(requiredBytes(shape, type)), shape, type,
                         std::move(backend));
}

Tensor convertedTensor(const Tensor& tensor, Type type) {
  if (tensor->type() == type) return tensor;
  Tensor converted = scratchTensor(tensor->shape(), type, tensor->getBackend());
  CopyCast(converted, tensor);
  return converted;
}

}  // namespace weft::exec
