#include "flat_parameters.h"

#include <algorithm>

namespace weft::optim {
namespace {

size_t offsetOf(const Member& member) { return member.range.value_or(Range()).first; }

/// `start` is the tensor of the run's first member.
Tensor spanFrom(const Tensor& start, const FlatParameters::Run& run) {
  const size_t width = sizeOf(start->type());
  uint8_t* data = start->memory()->data() + (run.range.first - offsetOf(*run.member)) * width;
  return TensorBase::New(MemoryPiece::New(data, run.range.count * width),
                         {1, static_cast<int>(run.range.count)}, start->type(),
                         start->getBackend());
}

}  // namespace

Range Range::within(Range other) const {
  const size_t start = std::clamp(first, other.first, other.end());
  return {start, std::clamp(end(), other.first, other.end()) - start};
}

void FlatParameters::layOut(const std::function<bool(const Member&)>& wanted) {
  elements_ = 0;
  for (Member& member : members) {
    if (!member.range && !wanted(member)) continue;
    const Shape& shape = member.parameter->shape();
    member.range = Range{elements_, shape.elements<size_t>()};
    elements_ += paddedSize(shape, member.parameter->value_type());
  }
  if (elements_ > INT_MAX)
    throwError("optimizer: {} elements to train are more than {}", elements_, INT_MAX);
}

bool FlatParameters::hasAll() const {
  return std::ranges::all_of(members,
                             [](const Member& member) { return member.range.has_value(); });
}

std::vector<FlatParameters::Run> FlatParameters::runs(Range range, bool withGradients,
                                                      const Alike& alike) const {
  const auto follows = [&](const Member& start, const Member& next) {
    const size_t distance =
        (offsetOf(next) - offsetOf(start)) * sizeOf(next.parameter->value_type());
    const auto isAtDistance = [&](const Tensor& a, const Tensor& b) {
      return reinterpret_cast<uintptr_t>(b->data<const char>()) -
                 reinterpret_cast<uintptr_t>(a->data<const char>()) ==
             distance;
    };
    return alike(start, next) && isAtDistance(start.parameter->val(), next.parameter->val()) &&
           (!withGradients || isAtDistance(start.parameter->grad(), next.parameter->grad()));
  };
  std::vector<Run> found;
  for (const Member& member : members) {
    const Range part = member.range.value_or(Range()).within(range);
    if (part.count == 0) continue;
    if (!found.empty() && follows(*found.back().member, member)) {
      found.back().range.count = part.end() - found.back().range.first;
    } else {
      found.push_back({part, &member});
    }
  }
  return found;
}

Tensor FlatParameters::valuesOf(const Run& run) {
  return spanFrom(run.member->parameter->val(), run);
}
Tensor FlatParameters::gradientsOf(const Run& run) {
  return spanFrom(run.member->parameter->grad(), run);
}

}  // namespace weft::optim
