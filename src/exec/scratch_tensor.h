#pragma once

#include "weft/tensor.h"

namespace weft::exec {

/// A tensor with unspecified contents, outside any workspace.
Tensor scratchTensor(const Shape& shape, Type type, Ptr<Backend> backend);

/// `tensor` itself if it has that type, and otherwise a converted copy.
Tensor convertedTensor(const Tensor& tensor, Type type);

}  // namespace weft::exec
