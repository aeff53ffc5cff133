#include "core/pointwise.h"

#include <cmath>

namespace weft {
namespace {

double sigmoid(double x) { return 1 / (1 + std::exp(-x)); }

struct FoldRow {
  Fn function;
  float identity;
};

constexpr FoldRow kFolds[] = {{Fn::Add, 0},
                              {Fn::Multiply, 1},
                              {Fn::Max, -INFINITY},
                              {Fn::Min, INFINITY},
                              {Fn::LogAddExp, -INFINITY}};

}  // namespace

const char* labelOf(Fn fn) {
  static constexpr const char* kLabels[] = {
#define FN(Id, name, arity, label, ...) label,
#include "core/pointwise.def"
  };
  return kLabels[static_cast<int>(fn)];
}

double evaluate(Fn fn, double a, double b, double c) {
  using std::abs;  // the global one may take integers only
#define CONSTANT(number) number
  switch (fn) {
#define FN(Id, name, arity, label, value, ...) \
  case Fn::Id:                                 \
    return value;
#include "core/pointwise.def"
  }
#undef CONSTANT
  return NAN;
}

bool isComparison(Fn fn) { return fn >= Fn::Lt && fn <= Fn::Gt; }
Fn functionOf(Fold fold) { return kFolds[static_cast<int>(fold)].function; }
float identityOf(Fold fold) { return kFolds[static_cast<int>(fold)].identity; }

}  // namespace weft
