#include "value.h"

#include <weft/operators.h>

#include "integers.h"

namespace weft::python {
namespace {

Type signedTypeOf(size_t bytes) {
  return bytes == 2 ? Type::int16 : bytes == 4 ? Type::int32 : Type::int64;
}

bool holdsAllOf(Type wider, Type integers) {
  if (isSignedInt(wider) == isSignedInt(integers)) return sizeOf(wider) >= sizeOf(integers);
  return isSignedInt(wider) && sizeOf(wider) > sizeOf(integers);
}

}  // namespace

void Locked::requireNotDifferentiating() const {
  if (graph_->isDifferentiating)
    throwError(
        "a gradient function may only build expressions: it cannot read values, differentiate, or "
        "create parameters. For work on arrays there is weft.numpy_operator");
}

// Getting the GIL back can take milliseconds, too long for merely reading a value.
void Locked::forward() const {
  requireNotDifferentiating();
  if (!std::exchange(graph_->hasNewNodes, false)) return engine()->forward();
  run([this] { engine()->forward(); });
}

int Value::axis(const char* call, int given) const {
  if (given < -rank() || given >= rank())
    fail(Mistake::axis, "{}: shape {} has no axis {}", call, tupleText(extents()), given);
  return given < 0 ? given + rank() : given;
}

Expr Value::numbers() const { return form.kind == Kind::index ? signedIndices(node) : node; }

Expr Value::integers() const { return type() == kBool ? cast(node, Type::int8) : numbers(); }

Expr Value::floats() const {
  return isInt(type()) || type() == kBool ? cast(numbers(), graph.floatType()) : node;
}

Value Value::as(Type wanted) const {
  const Type own = type();
  if (wanted == own) return like(numbers(), own == kBool ? Kind::boolean : Kind::plain);
  if (wanted == kBool) return like(ne(node, 0), Kind::boolean);
  if (isInt(own) && isInt(wanted) && !holdsAllOf(wanted, own))
    return like(narrowedIntegers(numbers(), wanted));
  return like(cast(numbers(), wanted));
}

Value Value::reshaped(const std::vector<int>& newExtents) const {
  return {graph, reshape(node, Integers{newExtents}.shape()), {newExtents.empty(), form.kind}};
}

bool Operand::canBe(nb::handle object) {
  return handleIn(object) || nb::isinstance<nb::float_>(object) ||
         nb::isinstance<nb::int_>(object) || nb::isinstance<nb::list>(object) ||
         nb::isinstance<nb::tuple>(object) || PyRange_Check(object.ptr()) ||
         nb::hasattr(object, "__array__") || nb::hasattr(object, "__dlpack__");
}

std::optional<double> exactNumber(nb::handle object) {
  constexpr double kLastOfAllIntegers = 0x1p53;
  if (nb::isinstance<nb::float_>(object)) return PyFloat_AsDouble(object.ptr());
  if (!nb::isinstance<nb::int_>(object)) return {};
  const double number = PyLong_AsDouble(object.ptr());
  if (number == -1 && PyErr_Occurred()) {
    PyErr_Clear();
    fail(Mistake::value, "an integer operand is too large for any type");
  }
  if (std::abs(number) >= kLastOfAllIntegers && std::abs(number) <= 0x1p64) return {};
  return number;
}

std::vector<Value> expressionsIn(const char* call, const std::vector<Operand>& operands) {
  std::vector<Value> values;
  values.reserve(operands.size());
  for (const Operand& operand : operands) {
    const Handle* handle = handleIn(operand.object);
    if (!handle)
      fail(Mistake::type, "{}: an input must be an Expr, not {}", call,
           nb::inst_name(operand.object).c_str());
    values.push_back(handle->open());
  }
  return values;
}

std::vector<Expr> nodesOf(const std::vector<Value>& values) {
  std::vector<Expr> nodes(values.size());
  std::ranges::transform(values, nodes.begin(), &Value::node);
  return nodes;
}

void requireBroadcast(const char* call, const Value& a, const Value& b) {
  if (&a.graph.state() != &b.graph.state())
    fail(Mistake::value, "{}: the operands belong to different graphs", call);
  const Shape &left = a.node->shape(), &right = b.node->shape();
  for (int axis = -std::min(a.rank(), b.rank()); axis < 0; ++axis) {
    if (left[axis] != right[axis] && left[axis] != 1 && right[axis] != 1)
      fail(Mistake::value, "{}: the shapes {} and {} do not broadcast", call,
           tupleText(a.extents()), tupleText(b.extents()));
  }
}

Type promoted(Type a, Type b) {
  if (a == b || b == kBool) return a;
  if (a == kBool) return b;
  if (isInt(a) != isInt(b)) return isInt(a) ? b : a;
  if (!isInt(a)) return sizeOf(a) == sizeOf(b) ? Type::float32 : sizeOf(a) > sizeOf(b) ? a : b;
  if (holdsAllOf(a, b)) return a;
  if (holdsAllOf(b, a)) return b;
  return signedTypeOf(2 * std::max(sizeOf(a), sizeOf(b)));
}

std::string tupleText(const std::vector<int>& extents) {
  std::string text = "(";
  for (const int extent : extents) text += (text == "(" ? "" : ", ") + std::to_string(extent);
  return text + (extents.size() == 1 ? ",)" : ")");
}

std::string nameOf(Type type) { return type == kBool ? "bool" : typeName(type); }

}  // namespace weft::python
