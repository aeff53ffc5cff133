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

}  // namespace weft::python

namespace nanobind::detail {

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
