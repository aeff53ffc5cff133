#include "arrays.h"

#include <weft/operators.h>

#include <nanobind/ndarray.h>

namespace weft::python {
namespace {

constexpr Type kNumpyTypes[] = {Type::float32, Type::float64, Type::float16, Type::uint32,
                                Type::int32,   Type::int64,   Type::uint64,  Type::int8,
                                Type::uint8,   Type::int16,   Type::uint16};

bool isNumpys(Type type) { return std::ranges::count(kNumpyTypes, type) > 0; }

nb::object helper(const char* name) { return nb::module_::import_("weft._arrays").attr(name); }

// Dropping an array can run any Python code, which must not happen in the middle of a pass.
std::vector<PyObject*>& finishedArrays() {
  static auto& arrays = *new std::vector<PyObject*>;
  return arrays;
}

void releaseSoon(PyObject* array) {
  const auto release = [](void*) { return releaseArrays(), 0; };
  if (finishedArrays().empty() && Py_IsInitialized()) Py_AddPendingCall(release, nullptr);
  finishedArrays().push_back(array);
}

Elements elementsIn(nb::object array, Type type) {
  const auto view = nb::cast<nb::ndarray<nb::ro, nb::c_contig, nb::device::cpu>>(array, false);
  std::vector<int> extents;
  for (size_t axis = 0; axis < view.ndim(); ++axis) {
    if (view.shape(axis) > INT_MAX)
      throwError("an axis of {} elements is too long", view.shape(axis));
    extents.push_back(static_cast<int>(view.shape(axis)));
  }
  const bool isCopy = nb::cast<bool>(array.attr("flags").attr("owndata"));
  return {Integers{extents}.shape(),
          type,
          {view.data(), [owner = array.release().ptr()](const void*) { releaseSoon(owner); }},
          isCopy};
}

struct BorrowedPiece final : MemoryPiece {
  explicit BorrowedPiece(const Elements& elements)
      : MemoryPiece(static_cast<uint8_t*>(const_cast<void*>(elements.data.get())),
                    requiredBytes(elements.shape, elements.type), nullptr),
        lender(elements) {}
  void note(Access access, const uint8_t* start, size_t bytes) override {
    if (access == Access::write && !lender.isCopy)
      throwError("this constant uses an array in place; make it with copy=True to write to it");
    MemoryPiece::note(access, start, bytes);
  }
  Elements lender;
};

struct Borrower final : inits::NodeInitializer {
  explicit Borrower(Elements lent) : elements(std::move(lent)) {}
  void apply(Tensor tensor) override { tensor->reset(new BorrowedPiece(elements)); }
  bool isSelfContained() const override { return true; }
  inits::Replay replay() const override { return inits::Replay::keepsValues; }
  Elements elements;
};

template <class Owner>
nb::object viewOf(const void* data, const Shape& shape, Type type, bool isWritable, Owner owner) {
  using Code = nb::dlpack::dtype_code;
  const Code code = isFloat(type) ? Code::Float : isSignedInt(type) ? Code::Int : Code::UInt;
  const nb::dlpack::dtype dtype{static_cast<uint8_t>(code), static_cast<uint8_t>(8 * sizeOf(type)),
                                1};
  const std::vector<size_t> extents(shape.begin(), shape.end());
  const nb::capsule keeper(new Owner(std::move(owner)),
                           [](void* kept) noexcept { delete static_cast<Owner*>(kept); });
  const auto view = [&]<class... Access>() {
    return nb::ndarray<nb::numpy, Access...>(const_cast<void*>(data), extents.size(),
                                             extents.data(), keeper, nullptr, dtype)
        .cast(nb::rv_policy::reference);
  };
  if (isWritable) return view.operator()();
  return view.template operator()<nb::ro>();
}

}  // namespace

void releaseArrays() {
  for (PyObject* array : std::exchange(finishedArrays(), {})) Py_DECREF(array);
}

Type typeOf(const DType& dtype) {
  return typeFromString(nb::cast<std::string>(helper("type_name")(dtype.object)));
}

Ptr<inits::NodeInitializer> Elements::copier() const {
  return inits::fromElements(data, shape.elements<size_t>(), type);
}

Expr Elements::constantOf(ExpressionGraph& graph, Type as) const {
  const bool borrows =
      as == type && graph.getDeviceId().type == DeviceType::cpu && shape.elements<size_t>() > 0;
  return graph.constant(shape, borrows ? New<Borrower>(*this) : copier(), as);
}

Elements elementsOf(const Operand& values, Type type, std::optional<bool> copy) {
  if (!isNumpys(type)) type = Type::float32;
  return elementsIn(helper("as_elements")(values.object, formatMessage("{}", type), copy), type);
}

Expr constantOf(ExpressionGraph& graph, const Operand& values, Type type,
                std::optional<bool> copy) {
  const Operand array{helper("as_array")(values.object)};
  const Expr leaf = elementsOf(array, type, copy).constantOf(graph, type);
  return nb::cast<std::string>(array.object.attr("dtype").attr("kind")) == "b" ? ne(leaf, 0) : leaf;
}

Type exactTypeOf(const Operand& values, Type preferred) {
  return typeFromString(
      nb::cast<std::string>(helper("exact_type")(values.object, typeName(preferred))));
}

Type comparedTypeOf(const Operand& values, Type own) {
  return typeFromString(
      nb::cast<std::string>(helper("compared_type")(values.object, typeName(own))));
}

Expr attentionMaskOf(const Operand& mask, const Expr& like) {
  if (Expr node; nb::try_cast(mask.object, node)) return node;
  return exprOf({helper("as_mask")(mask.object)}, like);
}

Expr exprOf(const Operand& operand, const Expr& like) {
  if (Expr node; nb::try_cast(operand.object, node)) return node;
  return constantOf(*like->graph(), operand, like->value_type());
}

Elements indexElementsOf(const Operand& values) {
  return elementsIn(helper("as_indices")(values.object), Type::uint32);
}

Elements assignedElementsOf(const Operand& values, Type type) {
  return type == Type::uint32 ? indexElementsOf(values) : elementsOf(values, type, true);
}

Expr indicesOf(const Operand& operand, ExpressionGraph& graph) {
  if (Expr node; nb::try_cast(operand.object, node)) return node;
  return indexElementsOf(operand).constantOf(graph, Type::uint32);
}

nb::object arrayOf(const Tensor& tensor, bool isWritable) {
  if (tensor->getDeviceId().type == DeviceType::cpu && isNumpys(tensor->type()) &&
      tensor->size() > 0)
    return viewOf(tensor->data<const char>(), tensor->shape(), tensor->type(), isWritable,
                  isWritable ? tensor->lend() : tensor->memory()->owner());
  const auto item = New<io::Item>();
  item->bytes.reserve(1);  // NumPy wants an address even for nothing
  tensor->get(*item, "");
  if (!isNumpys(item->type)) item->convert(Type::float32);
  return viewOf(item->data(), item->shape, item->type, false, item);
}

}  // namespace weft::python
