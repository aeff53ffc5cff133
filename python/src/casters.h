// How weft's small types cross into Python and back.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>
#include <weft/convolution.h>

#include <algorithm>

namespace weft::python {

namespace nb = nanobind;
using namespace nb::literals;

/// Python's Expr. Unlike the library's, it keeps its graph alive.
struct Handle {
  Ptr<ExpressionGraph> graph;
  Expr node;
};

/// An Expr, a number, or anything that NumPy or DLPack make an array of.
struct Operand {
  nb::object object;
};

struct DType {
  nb::object object;
};

/// Extents or axes. A number stands for a list of one.
struct Integers {
  std::vector<int> values;

  Shape shape() const { return values.empty() ? Shape() : Shape(values); }
  Size2 pair() const {
    if (values.empty() || values.size() > 2)
      throwError("expected one number or two, not {}", values.size());
    return {values.front(), values.back()};
  }
};

inline Channels channelsOf(bool areLast) { return areLast ? Channels::last : Channels::first; }

using MaybeExpr = std::optional<Expr>;
inline Expr orNull(const MaybeExpr& expr) { return expr.value_or(nullptr); }

}  // namespace weft::python

namespace nanobind::detail {

template <>
struct type_caster<weft::Expr> {
  NB_TYPE_CASTER(weft::Expr, make_caster<weft::python::Handle>::Name)

  bool from_python(handle source, uint32_t /*flags*/, cleanup_list* /*cleanup*/) noexcept {
    if (!isinstance<weft::python::Handle>(source) || !inst_ready(source)) return false;
    value = inst_ptr<weft::python::Handle>(source)->node;
    return true;
  }
  static handle from_cpp(const weft::Expr& node, rv_policy /*policy*/,
                         cleanup_list* cleanup) noexcept {
    if (!node) return none().release();
    return make_caster<weft::python::Handle>::from_cpp(weft::python::Handle{node->graph(), node},
                                                       rv_policy::move, cleanup);
  }
};

template <>
struct type_caster<weft::python::Operand> {
  NB_TYPE_CASTER(weft::python::Operand,
                 make_caster<weft::python::Handle>::Name + const_name(" | numpy.typing.ArrayLike"))

  bool from_python(handle source, uint32_t /*flags*/, cleanup_list* /*cleanup*/) noexcept {
    value.object = borrow(source);
    return isinstance<float_>(source) || isinstance<int_>(source) || isinstance<list>(source) ||
           isinstance<nanobind::tuple>(source) || PyRange_Check(source.ptr()) ||
           hasattr(source, "__array__") || hasattr(source, "__dlpack__");
  }
};

template <>
struct type_caster<weft::python::DType> {
  NB_TYPE_CASTER(weft::python::DType, const_name("numpy.typing.DTypeLike"))

  bool from_python(handle source, uint32_t /*flags*/, cleanup_list* /*cleanup*/) noexcept {
    value.object = borrow(source);
    return true;
  }
};

template <>
struct type_caster<weft::python::Integers> {
  NB_TYPE_CASTER(weft::python::Integers, const_name("int | collections.abc.Sequence[int]"))

  bool from_python(handle source, uint32_t /*flags*/, cleanup_list* /*cleanup*/) noexcept {
    if (try_cast(source, value.values)) return true;
    value.values.resize(1);
    return PyIndex_Check(source.ptr()) && try_cast(source, value.values[0]);
  }
};

}  // namespace nanobind::detail
