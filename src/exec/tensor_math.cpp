// Element, Add, Reduce and their kin: kernels that a program launches on tensors by itself.
#include <optional>

#include "core/processor.h"
#include "core/shapes.h"
#include "exec/context.h"
#include "exec/formula.h"
#include "exec/lowering/program.h"
#include "exec/scratch_tensor.h"

namespace weft {
namespace {

using detail::FormulaAccess;
using exec::Context;
using exec::Program;
using functional::Formula;

Tensor asFloat(const char* call, const Tensor& tensor) {
  if (!tensor) throwError("{}: a tensor is null: has its node run, and is it trainable?", call);
  if (!isFloat(tensor->type())) throwError("{}: cannot compute in {}", call, tensor->type());
  return exec::convertedTensor(tensor, Context::of(tensor).real());
}

/// For a kernel of `a`'s graph that uses `b`, which may be another graph's.
void joinOnOneDevice(const char* call, const Tensor& a, const Tensor& b) {
  const DeviceId first = MemorySpace::of(*a).device;
  MemorySpace& second = MemorySpace::of(*b);
  if (first != second.device)
    throwError("{}: the tensors are on {} and on {}", call, first, second.device);
  second.makeCurrent();
}

void storeBack(const Tensor& out, const Tensor& computed) {
  if (out != computed) CopyCast(out, computed);
}

Shape jointShape(const char* call, const Shape& a, const Shape& b) {
  const std::optional<Shape> joint = tryBroadcast(a, b);
  if (!joint) throwError("{}: shapes {} and {} do not broadcast", call, bracketed(a), bracketed(b));
  return *joint;
}

/// Turns formulas over float32 tensors into a Map over `shape`.
class Compiler {
 public:
  Compiler(const char* call, const std::vector<Tensor>& tensors, const Shape& shape) : call_(call) {
    program_.reset(shape.elements<int64_t>());
    for (const Tensor& tensor : tensors) {
      joinOnOneDevice(call, tensors[0], tensor);
      if (jointShape(call, tensor->shape(), shape).elements<int64_t>() !=
          shape.elements<int64_t>()) {
        throwError("{}: shape {} does not broadcast to {}", call, bracketed(tensor->shape()),
                   bracketed(shape));
      }
      tensors_.push_back(program_.array(tensor->data<const float>(), tensor->shape(), shape));
    }
  }

  /// The formula's value is that of the last instruction, which stores it in `out` if not null.
  void compile(const Formula& formula, float* out) {
    const auto& terms = FormulaAccess::terms(formula);
    std::vector<Program::Value> stack;
    for (const auto& term : terms) {
      if (term.code == FormulaAccess::kNumber) {
        stack.push_back(program_.number(term.value));
      } else if (term.code == FormulaAccess::kPlaceholder) {
        stack.push_back(tensors_[indexOf(static_cast<int>(term.value))]);
      } else {
        std::array<Program::Value, 3> arguments{};
        for (int i = kArity[term.code]; i-- > 0; stack.pop_back()) arguments[i] = stack.back();
        stack.push_back(program_.apply(static_cast<Fn>(term.code), arguments,
                                       &term == &terms.back() ? out : nullptr));
      }
    }
    if (terms.size() == 1) program_.apply(Fn::Identity, {stack.back()}, out);
  }

  size_t indexOf(int placeholder) const {
    if (placeholder < 1 || placeholder > std::ssize(tensors_)) {
      throwError("{}: the formula uses _{}, but there are {} tensors", call_, placeholder,
                 tensors_.size());
    }
    return placeholder - 1;
  }

  kernel::Map finish() { return program_.finish(); }

 private:
  const char* call_;
  Program program_;
  std::vector<Program::Value> tensors_;
};

/// The operands of a reduction in float32, and the shape that they and `out` broadcast to.
struct Reduction {
  Reduction(const char* call, const Tensor& out, const std::vector<Tensor>& in)
      : result(asFloat(call, out)), shape(out->shape()) {
    for (const Tensor& tensor : in) {
      inputs.push_back(asFloat(call, tensor));
      joinOnOneDevice(call, out, tensor);
      shape = jointShape(call, shape, tensor->shape());
    }
    kept = withRank(out->shape(), rankOf(shape));
  }

  Tensor result;
  std::vector<Tensor> inputs;
  Shape shape, kept;
};

void assignAll(const std::vector<functional::Assignment>& assignments,
               const std::vector<Tensor>& tensors, const Tensor& condition) {
  if (assignments.empty()) return;
  std::vector<Tensor> floats;
  floats.reserve(tensors.size());
  for (const Tensor& tensor : tensors) floats.push_back(asFloat("Element", tensor));
  const int first = assignments[0].target;
  if (first < 1 || first > std::ssize(tensors))
    throwError("Element: there is no tensor for _{}", first);
  const Tensor& out = floats[first - 1];

  Compiler compiler("Element", floats, out->shape());
  for (const auto& [target, value] : assignments) {
    const Tensor& stored = floats[compiler.indexOf(target)];
    if (stored->size() != out->size()) {
      throwError("Element: the targets' shapes {} and {} differ", bracketed(out->shape()),
                 bracketed(stored->shape()));
    }
    compiler.compile(value, outputOf(stored));
  }
  {
    const FlushDenormals flush;
    kernel::Map map = compiler.finish();
    if (condition) {
      joinOnOneDevice("ElementIf", out, condition);
      map.condition = condition->data<const float>();
    }
    Context::of(out).launch(map);
  }
  for (const auto& [target, value] : assignments)
    storeBack(tensors[target - 1], floats[target - 1]);
}

}  // namespace

void Element(const std::vector<functional::Assignment>& assignments,
             const std::vector<Tensor>& tensors) {
  assignAll(assignments, tensors, nullptr);
}

void ElementIf(const Tensor& condition, const std::vector<functional::Assignment>& assignments,
               const std::vector<Tensor>& tensors) {
  const Tensor real = asFloat("ElementIf", condition);
  if (real->size() != 1) throwError("ElementIf: the condition is {}", bracketed(real->shape()));
  assignAll(assignments, tensors, real);
}

// Each stage sums one run of adjacent axes; the first also evaluates the formula.
void detail::sumInto(const Formula& f, double scale, bool accumulate, const Tensor& out,
                     const std::vector<Tensor>& in) {
  const char* call = accumulate ? "Add" : "Reduce";
  Reduction r(call, out, in);
  const FlushDenormals flush;
  const int rank = rankOf(r.shape);
  Formula formula = f;
  for (bool isLast = false; !isLast;) {
    int first = 0;
    while (first < rank && r.kept[first] == r.shape[first]) ++first;
    int last = first;
    Shape folded = r.shape;
    for (; last < rank && r.kept[last] == 1; ++last) folded.dim(last) = 1;
    if (first == rank) first = last = 0;
    isLast = folded == r.kept;

    const Tensor sums =
        isLast ? r.result : exec::scratchTensor(folded, r.result->type(), out->getBackend());
    Compiler compiler(call, r.inputs, r.shape);
    compiler.compile(formula, nullptr);
    Context::of(out).launch(
        kernel::Reduce{compiler.finish(), Fold::Sum, extentProduct(r.shape, 0, first),
                       extentProduct(r.shape, first, last), extentProduct(r.shape, last, rank),
                       isLast ? scale : 1, isLast && accumulate, outputOf(sums)});
    r.inputs = {sums};
    r.shape = folded;
    formula = functional::_1;
  }
  storeBack(out, r.result);
}

// `combine` need not be associative, so the reduced positions are taken one after the other.
void detail::foldInto(const Formula& f, const Formula& combine, double start, const Tensor& out,
                      const std::vector<Tensor>& in) {
  const Reduction r("Reduce", out, in);
  Context& context = Context::of(out);
  const FlushDenormals flush;
  const Tensor values = exec::scratchTensor(r.shape, r.result->type(), out->getBackend());
  Compiler evaluation("Reduce", r.inputs, r.shape);
  evaluation.compile(f, values->data());
  context.launch(evaluation.finish());

  kernel::Layout keptAxes = kernel::Layout::dense(r.shape);
  kernel::Layout reducedAxes = keptAxes;
  for (int axis = 0; axis < keptAxes.rank; ++axis) {
    (r.kept[axis] == r.shape[axis] ? reducedAxes : keptAxes).extents[axis] = 1;
  }
  const Tensor next = exec::scratchTensor(out->shape(), r.result->type(), out->getBackend());
  Compiler step("Reduce", {r.result, next}, out->shape());
  step.compile(combine, outputOf(r.result));
  const kernel::Map fold = step.finish();
  r.result->set(start);
  for (int64_t i = 0; i < reducedAxes.count(); ++i) {
    const size_t size = sizeOf(values->type());
    context.launch(kernel::Copy{size, values->data<char>() + size * reducedAxes.offsetOf(i),
                                keptAxes, next->data(), kernel::Layout::dense(r.kept)});
    context.launch(fold);
  }
  storeBack(out, r.result);
}

void CopyCast(Tensor out, Tensor in) {
  if (!out || !in || out->size() != in->size()) {
    throwError("CopyCast: needs two tensors of one size, not {} and {}",
               out ? bracketed(out->shape()) : "null", in ? bracketed(in->shape()) : "null");
  }
  if (MemorySpace::of(*out).device != MemorySpace::of(*in).device) {
    out->markWritten();
    return transfer(*out, *in, out->size());
  }
  joinOnOneDevice("CopyCast", out, in);
  Context::of(out).launch(kernel::Cast{static_cast<int64_t>(out->size()), in->data<const char>(),
                                       in->type(), outputOf<char>(out), out->type()});
}

void AddCast(Tensor out, Tensor in) {
  if (!out || !in) throwError("AddCast: a tensor is null");
  const Type real = Context::of(out).real();
  const Tensor sum = exec::convertedTensor(out, real);
  Element(functional::_1 += functional::_2, sum, exec::convertedTensor(in, real));
  storeBack(out, sum);
}

void Prod(Tensor C, Tensor A, Tensor B, bool transA, bool transB, double beta, double scale) {
  struct Operand {
    Operand(const Tensor& tensor, bool transposed) : floats(asFloat("Prod", tensor)) {
      const Shape& shape = tensor->shape();
      rows = extentProduct(shape, 0, rankOf(shape) - 1);
      columns = shape.back();
      matrix = {floats->data<const float>(), columns, 1};
      if (!transposed) return;
      std::swap(rows, columns);
      std::swap(matrix.rowStride, matrix.columnStride);
    }
    Tensor floats;
    int64_t rows, columns;
    kernel::Matrix matrix;
  };
  const Operand a(A, transA);
  const Operand b(B, transB);
  const Operand c(C, false);
  for (const Tensor& operand : {A, B}) joinOnOneDevice("Prod", C, operand);
  if (a.columns != b.rows || c.rows * c.columns != a.rows * b.columns) {
    throwError("Prod: shapes do not fit: C is {}, A is {}, B is {}", bracketed(C->shape()),
               bracketed(A->shape()), bracketed(B->shape()));
  }
  if (beta != 0 && beta != 1) Element(functional::_1 *= beta, c.floats);
  const FlushDenormals flush;
  kernel::Gemm gemm{a.rows,    b.columns, a.columns, a.matrix, b.matrix, outputOf(c.floats),
                    b.columns, scale,     beta != 0};
  Context::of(C).arithmetic().applyTo(gemm);
  Context::of(C).launch(gemm);
  storeBack(C, c.floats);
}

}  // namespace weft
