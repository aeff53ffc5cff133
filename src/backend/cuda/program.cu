#include <bit>
#include <cstring>

#include "backend/cuda/program.h"

namespace weft::kernel::cuda {
namespace {

using Source = Argument::Source;

Source denseArrayOf(Type type) {
  if (type == Type::float16) return Source::Float16;
  return type == Type::bfloat16 ? Source::BFloat16 : Source::Dense;
}

/// For each instruction, the last that reads its result; 0 if none does.
std::vector<size_t> lastReaders(std::span<const Instruction> program, size_t inputs) {
  std::vector<size_t> readers(program.size());
  for (size_t i = 0; i < program.size(); ++i) {
    for (int j = 0; j < kArity[static_cast<int>(program[i].fn)]; ++j) {
      if (program[i].arguments[j] >= inputs) readers[program[i].arguments[j] - inputs] = i;
    }
  }
  return readers;
}

}  // namespace

// An input is read anew at each use, because an instruction before may have stored into it.
Program encode(Stream& stream, const Map& map) {
  std::vector<Layout> layouts;
  std::vector<Argument> values;
  for (const Operand& input : map.inputs) {
    const Source ofArray = input.layout ? Source::Strided : denseArrayOf(input.type);
    values.push_back({input.data, input.number, static_cast<uint16_t>(layouts.size()),
                      input.data ? ofArray : Source::Number});
    if (input.layout) layouts.push_back(*input.layout);
  }

  const size_t inputs = values.size();
  const Instruction lastInput{Fn::Identity, {static_cast<uint16_t>(inputs - 1)}};
  const auto instructions = map.program.empty() ? std::span(&lastInput, 1) : map.program;
  const std::vector<size_t> readers = lastReaders(instructions, inputs);
  std::vector<ProgramStep> steps;
  uint64_t taken = 0;
  for (size_t i = 0; i < instructions.size(); ++i) {
    const Instruction& instruction = instructions[i];
    const auto arity = static_cast<uint8_t>(kArity[static_cast<int>(instruction.fn)]);
    ProgramStep& step = steps.emplace_back(ProgramStep{
        {}, instruction.out, instruction.fn, arity, -1, denseArrayOf(instruction.type)});
    for (int j = 0; j < arity; ++j) {
      const size_t number = instruction.arguments[j];
      step.arguments[j] = values[number];
      if (number < inputs) continue;
      if (number == inputs + i - 1) {
        step.arguments[j].source = Source::Previous;
      } else if (readers[number - inputs] == i && values[number].source == Source::Slot) {
        taken &= ~(uint64_t{1} << values[number].place);
      }
    }
    Argument& result = values.emplace_back();
    if (readers[i] <= i + 1) continue;
    if (const int slot = std::countr_one(taken); slot < kSlots) {
      step.slot = static_cast<int8_t>(slot);
      taken |= uint64_t{1} << slot;
      result = {nullptr, 0, static_cast<uint16_t>(slot), Source::Slot};
    } else {
      if (!step.out) step.out = stream.scratch(map.count);
      result = {step.out, 0, 0, step.form};
    }
  }

  Program program{nullptr, static_cast<int>(steps.size()), map.firstPosition};
  const auto first = std::as_bytes(std::span(steps));
  const auto second = std::as_bytes(std::span(layouts));
  std::vector<std::byte> code(first.begin(), first.end());
  code.insert(code.end(), second.begin(), second.end());
  if (code.size() <= sizeof program.inlined) {
    std::memcpy(program.inlined, code.data(), code.size());
  } else {
    auto* room = stream.scratch<uint8_t>(std::ssize(code));
    stream.memory->upload(room, code.data(), code.size());
    program.uploaded = room;
  }
  return program;
}

}  // namespace weft::kernel::cuda
