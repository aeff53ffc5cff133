// Weights in the layout that the back end's kernels read, made once for all who need them.
#pragma once

#include "exec/lowering/lowering.h"
#include "exec/shared_weight.h"
#include "ir/tape.h"

namespace weft::exec {

/// Whether `weights` can stay packed for good: they never change, and `user` runs again and again.
inline bool isConstantFor(const ir::Node& weights, const ir::Node& user) {
  return weights.memoized && weights.tape->inference && !user.memoized;
}

/// The form of `weights` that `key` names. If there is none yet, it is made by the kernel that
/// `packOf(data, type)` gives. That type is the node's own, or for a shared weight one that
/// suits the `use`.
template <class PackOf>
const ir::PackedForm& packedOnce(const Lowering& lowering, ir::Node& weights,
                                 const ir::PackedForm::Key& key, bool isConstant,
                                 const PackOf& packOf, SharedWeight::Use use = {}) {
  Context& context = lowering.context;
  std::unique_ptr<ir::PackedForm>& forms =
      isConstant ? weights.packed : lowering.notes.packedForms(weights);
  if (forms && forms->settings != context.settingsVersion()) forms.reset();
  ir::PackedForm* form = forms.get();
  while (form && form->key != key) form = form->next.get();
  if (!form) {
    // A form that lasts is made at once, so that it is whole whatever becomes of the plan.
    SharedWeight* shared = SharedWeight::of(weights);
    const bool lasts = isConstant || shared;
    if (lasts) lowering.runPlanned();
    const auto pack = [&](const void* data, Type type,
                          const auto& allocate) -> SharedWeight::Packed {
      auto kernel = packOf(static_cast<const float*>(data), type);
      kernel.out = allocate(context.kernels().packedFloats(kernel) * sizeOf(context.real()));
      lasts ? context.launch(kernel) : lowering.plan.add(kernel);
      if constexpr (requires { kernel.encoding; }) return {kernel.out, kernel.encoding};
      return {kernel.out};
    };
    MemoryPiece::PtrType memory;
    SharedWeight::Packed made{};
    if (shared) {
      made = shared->packed(key, context, use, pack);
    } else {
      made = pack(weights.data, weights.type, [&](size_t bytes) {
        memory = isConstant ? lowering.memoPool.allocate(bytes) : lowering.slot(bytes);
        return memory->data<float>();
      });
    }
    form = new ir::PackedForm{{},
                              context.settingsVersion(),
                              weights.tape->nextSerial++,
                              key,
                              made.data,
                              made.encoding,
                              memory,
                              std::move(forms)};
    forms.reset(form);
  }
  if (lowering.region) lowering.region->keep(form->memory);
  return *form;
}

}  // namespace weft::exec
