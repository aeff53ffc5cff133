#include "arrays.h"

#include <weft/operators.h>

#include <nanobind/ndarray.h>

#include <span>

#include "integers.h"

namespace weft::python {
namespace {

constexpr Type kNumpyTypes[] = {Type::float32, Type::float64, Type::float16, Type::uint32,
                                Type::int32,   Type::int64,   Type::uint64,  Type::int8,
                                Type::uint8,   Type::int16,   Type::uint16};

bool isNumpys(Type type) { return std::ranges::count(kNumpyTypes, type) > 0; }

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
          extents.empty(),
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

/// An array's hold on a graph's memory.
struct Loan {
  Loan(Ptr<GraphLock> ofGraph, MemoryPiece::PtrType piece)
      : lock(std::move(ofGraph)), memory(std::move(piece)) {}
  Loan(const Loan&) = delete;
  Loan& operator=(const Loan&) = delete;
  ~Loan() { lock->keepIfInPass(memory); }

  Ptr<GraphLock> lock;
  MemoryPiece::PtrType memory;
};

template <class Owner>
nb::object viewOf(const void* data, const Shape& shape, Type type, Form form, bool isWritable,
                  UPtr<Owner> owner) {
  if (form.kind == Kind::index) type = Type::int32;
  using Code = nb::dlpack::dtype_code;
  const Code code = isFloat(type) ? Code::Float : isSignedInt(type) ? Code::Int : Code::UInt;
  const nb::dlpack::dtype dtype{static_cast<uint8_t>(code), static_cast<uint8_t>(8 * sizeOf(type)),
                                1};
  const std::vector<size_t> extents(shape.begin(), shape.end());
  const nb::capsule keeper(owner.release(),
                           [](void* kept) noexcept { delete static_cast<Owner*>(kept); });
  const auto view = [&]<class... Access>() -> nb::object {
    return nb::ndarray<nb::numpy, Access...>(const_cast<void*>(data),
                                             form.isScalar ? 0 : extents.size(), extents.data(),
                                             keeper, nullptr, dtype)
        .cast(nb::rv_policy::reference);
  };
  nb::object array = isWritable ? view.operator()() : view.template operator()<nb::ro>();
  if (form.kind == Kind::plain) return array;
  array = array.attr("astype")(nameOf(form.typeOf(type)));
  array.attr("setflags")(isWritable);
  return array;
}

nb::object copiedArray(const Tensor& tensor, Form form, bool isWritable) {
  auto item = std::make_unique<io::Item>();
  item->bytes.reserve(1);  // NumPy wants an address even for nothing
  tensor->get(*item, "");
  if (!isNumpys(item->type)) item->convert(Type::float32);
  const io::Item& copy = *item;
  return viewOf(copy.data(), copy.shape, copy.type, form, isWritable, std::move(item));
}

Elements indexElementsOf(const Operand& values) {
  return elementsIn(arrayHelper("as_indices")(values.object), Type::uint32);
}

}  // namespace

nb::object arrayHelper(const char* name) {
  static nb::handle module;  // the GIL guards it, and an import may release that
  if (!module) module = nb::module_::import_("weft._arrays").release();
  return module.attr(name);
}

Type typeNamed(nb::handle name) {
  const auto text = nb::cast<std::string>(name);
  return text == "bool" ? kBool : typeFromString(text);
}

Type typeOf(const DType& dtype) { return typeNamed(arrayHelper("type_name")(dtype.object)); }

Type typeIn(const Locked& graph, const DType& dtype) {
  return dtype.object.is(nb::handle(&PyFloat_Type)) ? graph.floatType() : typeOf(dtype);
}

Ptr<inits::NodeInitializer> Elements::copier() const {
  return inits::fromElements(data, shape.elements<size_t>(), type);
}

Value Elements::constantOf(const Locked& graph, Type as, Kind kind) const {
  const bool borrows =
      as == type && graph->getDeviceId().type == DeviceType::cpu && shape.elements<size_t>() > 0;
  return {graph,
          graph->constant(shape, borrows ? New<Borrower>(*this) : copier(), as),
          {isScalar, kind}};
}

Elements elementsOf(const Operand& values, Type type, std::optional<bool> copy) {
  if (!isNumpys(type)) type = Type::float32;
  return elementsIn(arrayHelper("as_elements")(values.object, typeName(type), copy), type);
}

Elements assignedElementsOf(const Operand& values, Type stored, Kind kind) {
  if (kind == Kind::index) return indexElementsOf(values);
  if (kind == Kind::plain && !isInt(stored)) return elementsOf(values, stored, true);
  const char* check = kind == Kind::boolean ? "as_booleans" : "as_whole_numbers";
  return elementsOf({arrayHelper(check)(values.object)}, stored, true);
}

Value constantOf(const Locked& graph, const Operand& values, Type type, std::optional<bool> copy) {
  if (type != kBool) return elementsOf(values, type, copy).constantOf(graph, type, Kind::plain);
  if (copy == false) fail(Mistake::value, "copy=False cannot use booleans in place");
  return elementsOf({arrayHelper("as_array")(values.object).attr("astype")("bool")},
                    graph.floatType(), true)
      .constantOf(graph, graph.floatType(), Kind::boolean);
}

Value valueBeside(const Operand& operand, const Value& like) {
  if (const Handle* handle = handleIn(operand.object)) return handle->open();
  if (isFloat(like.type())) return constantOf(like.graph, operand, like.type());
  const Operand array{arrayHelper("as_array")(operand.object)};
  const Type own = typeNamed(arrayHelper("own_type")(array.object));
  return constantOf(like.graph, array, isFloat(own) ? like.graph.floatType() : own);
}

std::vector<Value> valuesOfOneType(const char* call, const std::vector<Operand>& operands,
                                   std::optional<Value> like) {
  Type type = kBool;
  for (const Operand& operand : operands) {
    const Handle* handle = handleIn(operand.object);
    if (!handle) continue;
    Value value = handle->open();
    type = promoted(type, value.type());
    if (!like || value.type() == type) like = std::move(value);
  }
  if (!like) fail(Mistake::type, "{}: no operand is an Expr; graph.constant makes one", call);

  std::vector<Value> values;
  values.reserve(operands.size());
  for (const Operand& operand : operands) {
    // As in NumPy, Python's own integers have no type.
    const bool takesType = isInt(type) && PyLong_CheckExact(operand.object.ptr());
    values.push_back(takesType ? constantOf(like->graph, operand, type)
                               : valueBeside(operand, *like));
  }
  for (const Value& value : values) type = promoted(type, value.type());
  const auto isAlike = [&](const Value& value) {
    return value.form.kind == values[0].form.kind &&
           value.node->value_type() == values[0].node->value_type();
  };
  if (std::ranges::all_of(values, isAlike)) return values;
  for (Value& value : values) {
    value = type == kBool ? value.like(value.floats(), Kind::boolean) : value.as(type);
  }
  return values;
}

Expr floatsBeside(const MaybeOperand& operand, const Value& like) {
  if (!operand) return nullptr;
  const Type type = isFloat(like.type()) ? like.type() : like.graph.floatType();
  const Handle* handle = handleIn(operand->object);
  if (!handle) return constantOf(like.graph, *operand, type).node;
  if (&handle->graph() != &like.graph.state())
    fail(Mistake::value, "the operands belong to different graphs");
  const Value value = handle->open();
  return isInt(value.type()) || value.type() == kBool ? value.as(type).node : value.node;
}

Expr attentionMaskOf(const MaybeOperand& mask, const Value& like) {
  if (!mask) return nullptr;
  if (!handleIn(mask->object)) {
    const Operand array{arrayHelper("as_mask")(mask->object)};
    const Expr node = floatsBeside(array, like);
    return typeNamed(arrayHelper("own_type")(array.object)) == kBool ? ne(node, 0) : node;
  }
  const Expr node = floatsBeside(mask, like);
  const bool keepsOrDrops = !isFloat(handleIn(mask->object)->open().type());
  return keepsOrDrops && !node->isBoolean() ? ne(node, 0) : node;
}

Value engineIndicesOf(const char* call, const Value& integers) {
  if (!isInt(integers.type()))
    fail(Mistake::type, "{}: indices must be whole numbers, not {}; graph.indices makes them", call,
         nameOf(integers.type()));
  const bool isReady = integers.node->value_type() == Type::uint32;
  return integers.like(isReady ? integers.node : wrappedIndices(integers.node), Kind::index);
}

Value indicesOf(const char* call, const Operand& operand, const Locked& graph,
                std::optional<int> extent, std::optional<int64_t> ignored) {
  if (const Handle* handle = handleIn(operand.object)) {
    if (&handle->graph() != &graph.state())
      fail(Mistake::value, "{}: the indices belong to another graph", call);
    return engineIndicesOf(call, handle->open());
  }
  const Elements elements = indexElementsOf(operand);
  if (extent) {
    for (const int32_t index : std::span(static_cast<const int32_t*>(elements.data.get()),
                                         elements.shape.elements<size_t>())) {
      if ((index < 0 || index >= *extent) && index != ignored)
        fail(Mistake::index, "{}: index {} is outside an axis of extent {}", call, index, *extent);
    }
  }
  return elements.constantOf(graph, Type::uint32, Kind::index);
}

nb::object arrayOf(const Tensor& tensor, Form form, const Locked& graph, bool isWritable) {
  if (tensor->getDeviceId().type != DeviceType::cpu || !isNumpys(tensor->type()) ||
      tensor->size() == 0)
    return copiedArray(tensor, form, false);
  return viewOf(tensor->data<const char>(), tensor->shape(), tensor->type(), form, isWritable,
                std::make_unique<Loan>(graph.state().lock,
                                       isWritable ? tensor->lend() : tensor->memory()->owner()));
}

nb::object copyOf(const Tensor& tensor, Form form) { return copiedArray(tensor, form, true); }

}  // namespace weft::python
