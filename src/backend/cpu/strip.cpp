#include "backend/cpu/strip.h"

#include <vector>

namespace weft::kernel {

template <class T>
void Strip::move(T*& array, int64_t total, Type type) const {
  if (!array) return;
  auto* start = static_cast<uint8_t*>(const_cast<void*>(static_cast<const void*>(array)));
  void* moved = region_.isTemporary(start)
                    ? scratch_ + (start - region_.temporaries.data()) * capacity_
                    : start + before(total) * sizeOf(type);
  array = static_cast<T*>(moved);
}

Map Strip::restricted(Map map) const {
  static thread_local std::vector<Operand> inputs;
  static thread_local std::vector<Instruction> program;
  inputs.assign(map.inputs.begin(), map.inputs.end());
  program.assign(map.program.begin(), map.program.end());
  const int64_t first = before(map.count);
  for (Operand& input : inputs) {
    if (!input.layout) {
      move(input.data, map.count, input.type);
    } else if (region_.isTemporary(input.data)) {
      // Layouts count from the start of the whole array, and a temporary holds only this strip.
      move(input.data, 0);
      input.data = elementAt(input.data, input.type, -input.layout->offsetOf(first));
    }
  }
  for (Instruction& instruction : program) move(instruction.out, map.count, instruction.type);
  return {share(map.count), inputs, program, first};
}

Reduce Strip::restricted(Reduce reduce) const {
  reduce.source = restricted(reduce.source);
  if (reduce.outer == 1) {
    reduce.extent = share(reduce.extent);
  } else {
    move(reduce.out, reduce.outer * reduce.inner);
    reduce.outer = share(reduce.outer);
  }
  return reduce;
}

Copy Strip::restricted(Copy copy) const {
  const int64_t extent = copy.toLayout.extents[0];
  move(copy.from, extent * copy.fromLayout.strides[0]);
  move(copy.to, extent * copy.toLayout.strides[0]);
  copy.fromLayout.extents[0] = copy.toLayout.extents[0] = share(extent);
  return copy;
}

Gather Strip::restricted(Gather gather) const {
  Indexing& at = gather.at;
  const int64_t indicesPerBlock = at.count * (at.perInner ? at.inner : 1);
  move(gather.list, at.outer * at.count * at.inner);
  if (at.outer == 1 || at.perOuter) move(at.indices, at.outer * indicesPerBlock);
  if (at.outer == 1) {
    at.count = share(at.count);
  } else {
    move(gather.table, at.outer * at.extent * at.inner);
    at.outer = share(at.outer);
  }
  return gather;
}

Gemm Strip::restricted(Gemm gemm) const {
  move(gemm.c, gemm.batch * gemm.m * gemm.cRowStride);
  if (gemm.batch == 1) {
    move(gemm.a.data, gemm.m * gemm.a.rowStride, gemm.a.type);
    gemm.m = share(gemm.m);
  } else {
    move(gemm.a.data, gemm.batch * gemm.a.batchStride, gemm.a.type);
    move(gemm.b.data, gemm.batch * gemm.b.batchStride, gemm.b.type);
    gemm.batch = share(gemm.batch);
  }
  return gemm;
}

Softmax Strip::restricted(Softmax softmax) const {
  move(softmax.in, softmax.rows * softmax.columns);
  move(softmax.out, softmax.rows * softmax.columns);
  softmax.rows = share(softmax.rows);
  return softmax;
}

SoftmaxGrad Strip::restricted(SoftmaxGrad grad) const {
  move(grad.dy, grad.rows * grad.columns);
  move(grad.y, grad.rows * grad.columns);
  move(grad.out, grad.rows * grad.columns);
  grad.rows = share(grad.rows);
  return grad;
}

CrossEntropy Strip::restricted(CrossEntropy loss) const {
  move(loss.logits, loss.rows * loss.columns);
  move(loss.labels, loss.rows);
  move(loss.statistics, 2 * loss.rows);
  move(loss.out, loss.rows);
  loss.rows = share(loss.rows);
  return loss;
}

CrossEntropyGrad Strip::restricted(CrossEntropyGrad grad) const {
  move(grad.dy, grad.forward.rows);
  move(grad.out, grad.forward.rows * grad.forward.columns);
  grad.forward = restricted(grad.forward);
  return grad;
}

Norm Strip::restricted(Norm norm) const {
  move(norm.x, norm.rows * norm.columns);
  move(norm.out, norm.rows * norm.columns);
  norm.rows = share(norm.rows);
  return norm;
}

NormGrad Strip::restricted(NormGrad grad) const {
  move(grad.dy, grad.forward.rows * grad.forward.columns);
  move(grad.out, grad.forward.rows * grad.forward.columns);
  grad.forward = restricted(grad.forward);
  return grad;
}

}  // namespace weft::kernel
