// Weights in the layout that the back end's kernels read, made once for all who need them.
#pragma once

#include "exec/resources.h"

namespace weft::exec {

/// Whether `weights` can stay packed for good: they never change, and `user` runs again and again.
inline bool isConstantFor(const ir::Node& weights, const ir::Node& user) {
  return weights.memoized && weights.tape->inference && !user.memoized;
}

/// The form of `weights` that `key` names. If there is none yet, the kernel `pack` makes it.
template <class PackKernel>
const float* packedOnce(const Resources& resources, ir::Node& weights,
                        const ir::PackedForm::Key& key, PackKernel pack, bool isConstant) {
  Context& context = resources.context;
  std::unique_ptr<ir::PackedForm>& forms = weights.packed;
  const uint64_t opaqueRuns = isConstant ? 0 : weights.tape->opaqueRuns;
  if (forms && (forms->settings != context.settingsVersion() || forms->opaqueRuns != opaqueRuns))
    forms.reset();
  ir::PackedForm* form = forms.get();
  while (form && form->key != key) form = form->next.get();
  if (!form) {
    const MemoryPiece::PtrType memory =
        (isConstant ? resources.memoPool : resources.workspace)
            .allocate(context.kernels().packedFloats(pack) * sizeOf(context.real()));
    pack.out = memory->data<float>();
    context.launch(pack);
    form = new ir::PackedForm{{},     context.settingsVersion(), opaqueRuns, key,
                              memory, std::move(forms)};
    forms.reset(form);
  }
  if (resources.recording) resources.recording->keep(form->memory);
  return form->memory->data<float>();
}

}  // namespace weft::exec
