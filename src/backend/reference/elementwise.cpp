#include <vector>

#include "backend/reference/reference_kernels.h"
#include "core/convert.h"
#include "core/random_bits.h"

namespace weft::kernel {
namespace {

class Interpreter {
 public:
  Interpreter(reference::Reals reals, const Map& map)
      : reals_(reals), map_(map), results_(map.program.size()) {}

  /// Runs the program at one position and returns its last value.
  double at(int64_t position) {
    for (size_t i = 0; i < map_.program.size(); ++i) {
      const Instruction& step = map_.program[i];
      double arguments[3] = {};
      for (int j = 0; j < kArity[static_cast<int>(step.fn)]; ++j) {
        arguments[j] = value(step.arguments[j], position);
      }
      results_[i] = reference::narrowed(
          reals_.rounded(evaluate(step.fn, arguments[0], arguments[1], arguments[2])), step.type);
      if (step.out) reals_.put(step.out, step.type, position, results_[i]);
    }
    return value(map_.inputs.size() + map_.program.size() - 1, position);
  }

 private:
  double value(size_t number, int64_t position) const {
    if (number >= map_.inputs.size()) return results_[number - map_.inputs.size()];
    const Operand& input = map_.inputs[number];
    if (!input.data) return reals_.rounded(input.number.exact);
    return reals_.get(
        input.data, input.type,
        input.layout ? input.layout->offsetOf(map_.firstPosition + position) : position);
  }

  reference::Reals reals_;
  const Map& map_;
  std::vector<double> results_;
};

}  // namespace

void ReferenceKernels::run(const Map& map) {
  if (map.condition && reals_.get(map.condition, 0) == 0) return;
  Interpreter interpreter(reals_, map);
  for (int64_t i = 0; i < map.count; ++i) interpreter.at(i);
}

void ReferenceKernels::run(const Reduce& r) {
  Interpreter source(reals_, r.source);
  for (int64_t line = 0; line < r.outer * r.inner; ++line) {
    const int64_t first = line / r.inner * r.extent * r.inner + line % r.inner;
    double total = identityOf(r.fold);
    for (int64_t j = 0; j < r.extent; ++j) {
      total = evaluate(functionOf(r.fold), total, source.at(first + j * r.inner));
    }
    reals_.put(r.out, line, total * r.scale.exact + (r.accumulate ? reals_.get(r.out, line) : 0));
  }
}

void ReferenceKernels::run(const Scan& s) {
  for (int64_t line = 0; line < s.outer * s.inner; ++line) {
    const int64_t first = line / s.inner * s.extent * s.inner + line % s.inner;
    double total = identityOf(s.fold);
    for (int64_t j = 0; j < s.extent; ++j) {
      const int64_t position = first + (s.reverse ? s.extent - 1 - j : j) * s.inner;
      const double next = evaluate(functionOf(s.fold), total, reals_.get(s.in, position));
      reals_.put(s.out, position, s.exclusive ? total : next);
      total = next;
    }
  }
}

void ReferenceKernels::run(const Cast& cast) {
  convertElements(cast.to, cast.toType, cast.from, cast.fromType, cast.count);
}

void ReferenceKernels::run(const Compare& compare) {
  visitPlainType(compare.type, [&]<class T>(T) {
    for (int64_t i = 0; i < compare.count; ++i) {
      const T a = static_cast<const T*>(compare.a)[i];
      const T b = static_cast<const T*>(compare.b)[i];
      // A double cannot hold every int64, but it can hold their order.
      double order = a < b ? -1 : 1;
      if (!(a < b) && !(b < a)) order = a == b ? 0 : std::numeric_limits<double>::quiet_NaN();
      static_cast<T*>(compare.out)[i] = static_cast<T>(evaluate(compare.fn, order, 0) != 0);
    }
  });
}

void ReferenceKernels::run(const Random& random) {
  for (int64_t i = 0; i < random.count; ++i) random.out[i] = randomUnit(random.key, i);
}

}  // namespace weft::kernel
