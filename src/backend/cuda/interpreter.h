// Runs any Program in a kernel, step by step, until there is a compiled one for its form.
#pragma once

#include "backend/cuda/program.h"
#include "backend/cuda/walks.h"

namespace weft::kernel::cuda {

/// Half of a slot. The threads' halves lie side by side, so that they share no bank.
__device__ inline Quad& slotHalf(int slot, int half) {
  const unsigned thread = threadIdx.y * blockDim.x + threadIdx.x;
  return reinterpret_cast<Quad*>(
      dynamicShared)[(2 * slot + half) * blockDim.x * blockDim.y + thread];
}

__device__ inline Octet loadSlot(int slot) {
  const Quad low = slotHalf(slot, 0);
  const Quad high = slotHalf(slot, 1);
  return joined(low, high);
}

/// A step that is no function. A sum also stores itself.
__device__ inline Octet applyToRow(const Program& program, const ProgramStep& step,
                                   const RowPlace& at, const Octet& a, const Octet& b,
                                   const Octet& c) {
  using Kind = ProgramStep::Kind;
  if (step.kind == Kind::Gather) return gatherRow(program, step, at);
  if (step.kind != Kind::Sum) return applyNorm(step.kind, step.centered, step.eps, at, a, b, c);
  Octet sum{};
  if (!at.isFirst)
    sum = step.slot >= 0 ? loadSlot(step.slot) : loadFloats(partialOf(step, at), at.count);
  sum = applyEach<applyAdd>(sum, a, a);
  if (at.isLast || step.slot < 0) storeFloats(partialOf(step, at), at.count, sum);
  return sum;
}

template <class At>
__device__ Octet interpretAt(const Program& program, const At& at) {
  using Source = Argument::Source;
  using Kind = ProgramStep::Kind;
  const auto* steps =
      reinterpret_cast<const ProgramStep*>(program.uploaded ? program.uploaded : program.inlined);
  const auto* layouts = reinterpret_cast<const Layout*>(steps + program.steps);
  Octet previous{};
  const auto read = [&](const Argument argument) {
    if (argument.source == Source::Previous) return previous;
    if (argument.source == Source::Slot) return loadSlot(argument.place);
    return loadInput(argument.source, argument.format, argument, program, layouts, at);
  };
  for (const ProgramStep* step = steps; step != steps + program.steps; ++step) {
    const Octet a = step->arity > 0 ? read(step->arguments[0]) : previous;
    const Octet b = step->arity > 1 ? read(step->arguments[1]) : a;
    const Octet c = step->arity > 2 ? read(step->arguments[2]) : a;
    const Type type = typeOf(step->format);
    if (step->kind == Kind::Function) {
      previous = roundedTo(type, apply(step->fn, a, b, c));
    } else if constexpr (At::kHasRows) {
      previous = applyToRow(program, *step, at, a, b, c);
    }
    if (step->out && step->kind != Kind::Sum)
      storeOctet(step->out, type, at.position, at.count, previous);
    if (step->slot < 0) continue;
    for (int half = 0; half < 2; ++half) slotHalf(step->slot, half) = halfOf(previous, half);
  }
  return previous;
}

// It also says how few blocks may share a multiprocessor, or ptxas would spill to fit more.
template <class Walk>
__global__ void __launch_bounds__(Walk::kMostThreads, 2 * kBlock / Walk::kMostThreads)
    interpret(const __grid_constant__ Program program, const Walk walk) {
  walk([&](const auto& at) { return interpretAt(program, at); });
}

/// Launches the assembled program, compiled or else interpreted.
template <class Walk>
void launchProgram(Assembler& assembler, Walk walk, int64_t blocks, dim3 threads) {
  if (blocks == 0) return;
  const void* compiled = assembler.stream().compiled.kernelFor(
      assembler.form(Walk::kName, threads, walk.line()), assembler.count());
  Program program = assembler.finish(threads);
  if (!compiled) {
    const size_t slotBytes = sizeof(Octet) * program.slots * threads.x * threads.y;
    return launch(interpret<Walk>, {blocks, threads, slotBytes}, program, walk);
  }
  const cudaLaunchConfig_t config = configOf({blocks, threads});
  void* arguments[] = {&program, &walk};
  check(cudaLaunchKernelExC(&config, compiled, arguments));
}

}  // namespace weft::kernel::cuda
