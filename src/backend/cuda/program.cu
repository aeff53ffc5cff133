#include <array>
#include <bit>
#include <cstring>

#include "backend/cuda/octets.h"
#include "backend/cuda/program.h"

namespace weft::kernel::cuda {
namespace {

using Source = Argument::Source;
using Kind = ProgramStep::Kind;

Format formatOf(Type type) {
  if (type == Type::float16) return Format::Float16;
  return type == Type::bfloat16 ? Format::BFloat16 : Format::Float32;
}

Assembler::Value rowAt(const void* data) { return {{.data = data, .source = Source::Row}}; }

__global__ void storeCode(const __grid_constant__ Program part, uint8_t* to, size_t bytes) {
  for (const int64_t i : Share(static_cast<int64_t>(bytes))) to[i] = part.inlined[i];
}

/// Through the arguments of kernels, since a CUDA graph would not keep the source of an upload.
const uint8_t* sendCode(Stream& stream, std::span<const std::byte> code) {
  auto* buffer = stream.scratch<uint8_t>(std::ssize(code));
  Program part{};
  for (size_t done = 0; done < code.size(); done += sizeof part.inlined) {
    const size_t bytes = std::min(code.size() - done, sizeof part.inlined);
    std::memcpy(part.inlined, &code[done], bytes);
    launch(storeCode, {1, dim3(kBlock)}, part, buffer + done, bytes);
  }
  return buffer;
}

static_assert(Shape::kMaxRank == 8, "nvrtc_prelude.h has this number too");

}  // namespace

Assembler::Value Assembler::array(const void* data, Type type) const {
  if (const auto found = writers_.find(data); found != writers_.end()) return {{}, found->second};
  return {{.data = data, .source = Source::Dense, .format = formatOf(type)}};
}

Assembler::Value Assembler::operand(const Operand& input) {
  if (!input.data) return {{.number = input.number, .source = Source::Number}};
  if (!input.layout) return array(input.data, input.type);
  if (input.layout->rank == 1 && input.layout->strides[0] == 0)
    return {{.data = input.data, .source = Source::Scalar}};
  layouts_.push_back(*input.layout);
  return {{input.data, 0, static_cast<uint16_t>(layouts_.size() - 1), Source::Strided}};
}

Assembler::Value Assembler::append(ProgramStep step, std::span<const Value> arguments, void* out) {
  const auto number = static_cast<int>(drafts_.size());
  if (out) writers_[out] = number;
  if (!region_ || !region_->isTemporary(out)) step.out = out;
  step.arity = static_cast<uint8_t>(arguments.size());
  step.slot = -1;
  Draft& draft = drafts_.emplace_back(Draft{step, {-1, -1, -1}});
  for (size_t i = 0; i < arguments.size(); ++i) {
    draft.step.arguments[i] = arguments[i].input;
    draft.sources[i] = arguments[i].step;
  }
  return {{}, number};
}

// An input is looked up anew at each use, because an instruction before may have stored into it.
Assembler::Value Assembler::add(const Map& map) {
  firstPosition_ = map.firstPosition;
  const size_t inputs = map.inputs.size();
  const Instruction lastInput{Fn::Identity, {static_cast<uint16_t>(inputs - 1)}};
  const auto first = static_cast<int>(drafts_.size());
  Value result;
  for (const Instruction& own : map.program.empty() ? std::span(&lastInput, 1) : map.program) {
    std::array<Value, 3> arguments;
    const int arity = kArity[static_cast<int>(own.fn)];
    for (int i = 0; i < arity; ++i) {
      const size_t number = own.arguments[i];
      arguments[i] = number < inputs ? operand(map.inputs[number])
                                     : Value{{}, first + static_cast<int>(number - inputs)};
    }
    result = append({.kind = Kind::Function, .fn = own.fn, .format = formatOf(own.type)},
                    std::span(arguments).first(arity), own.out);
  }
  return result;
}

void Assembler::add(const Norm& norm) {
  append({.eps = norm.eps, .kind = Kind::Norm, .centered = norm.centered},
         std::array{array(norm.x), rowAt(norm.gamma), rowAt(norm.beta)}, norm.out);
}

void Assembler::add(const NormGrad& grad) {
  const Norm& norm = grad.forward;
  append({.eps = norm.eps, .kind = Kind::NormGrad, .centered = norm.centered},
         std::array{array(norm.x), rowAt(norm.gamma), array(grad.dy)}, grad.out);
}

void Assembler::add(const Gather& gather) {
  append({.arguments = {{gather.table}, {gather.at.indices}},
          .extent = static_cast<uint32_t>(gather.at.extent),
          .kind = Kind::Gather},
         {}, gather.list);
}

void Assembler::addSum(const Value& value, float* partials) {
  append({.kind = Kind::Sum}, {&value, 1}, partials);
}

bool Assembler::hasWholeOctets(const Argument& argument) const {
  if (argument.source == Source::Scalar) return true;
  if (argument.source != Source::Strided) return isAligned(argument.data);
  // Only a line with a stride of 1 is loaded in octets.
  const Layout& layout = layouts_[argument.place];
  int64_t offsets = firstPosition_ | layout.innerExtent();
  for (int axis = 0; axis + 1 < layout.rank; ++axis) offsets |= layout.strides[axis];
  return layout.innerStride() != 1 || (isAligned(argument.data) && offsets % kOctet == 0);
}

size_t Assembler::codeBytes() const {
  return drafts_.size() * sizeof(ProgramStep) + layouts_.size() * sizeof(Layout);
}

ProgramForm Assembler::form(std::string_view walk, dim3 threads, int64_t line) const {
  ProgramForm form{walk, threads.x, threads.y, line % kOctet == 0,
                   codeBytes() > sizeof Program::inlined};
  form.steps.reserve(drafts_.size());
  std::vector<Argument> inputs;
  for (const auto& [step, sources] : drafts_) {
    StepForm& own = form.steps.emplace_back(
        StepForm{step.kind, step.fn, step.format, step.arity, step.centered, step.out != nullptr});
    form.hasWholeOctets &=
        isAligned(step.out) && (step.kind != Kind::Gather || isAligned(step.arguments[0].data));
    for (int i = 0; i < step.arity; ++i) {
      const Argument& argument = step.arguments[i];
      if (sources[i] >= 0) {
        own.arguments[i] = {Source::Slot, Format::Float32, sources[i]};
        continue;
      }
      const auto same = std::ranges::find_if(inputs, [&](const Argument& other) {
        return other.data && other.data == argument.data && other.source == argument.source &&
               other.format == argument.format && other.place == argument.place;
      });
      own.arguments[i] = {argument.source, argument.format,
                          static_cast<int>(same - inputs.begin())};
      if (same == inputs.end()) inputs.push_back(argument);
      form.hasWholeOctets &= hasWholeOctets(argument);
    }
  }
  return form;
}

std::vector<int> Assembler::lastReaders() const {
  std::vector<int> readers(drafts_.size());
  for (int i = 0; i < std::ssize(drafts_); ++i) {
    for (const int source : drafts_[i].sources) {
      if (source >= 0) readers[source] = i;
    }
  }
  return readers;
}

// What finds no slot is stored, and loaded again.
std::vector<ProgramStep> Assembler::withSlots(int available, int& used) {
  uint64_t taken = 0;
  const auto takeSlot = [&](ProgramStep& step) {
    const int slot = std::countr_one(taken);
    if (slot >= available) return false;
    taken |= uint64_t{1} << slot;
    step.slot = static_cast<int8_t>(slot);
    used = std::max(used, slot + 1);
    return true;
  };
  // A sum keeps its slot from row to row.
  for (Draft& draft : drafts_) {
    if (draft.step.kind == Kind::Sum) takeSlot(draft.step);
  }
  const std::vector<int> readers = lastReaders();
  std::vector<ProgramStep> steps;
  for (int i = 0; i < std::ssize(drafts_); ++i) {
    ProgramStep& step = steps.emplace_back(drafts_[i].step);
    for (int j = 0; j < step.arity; ++j) {
      const int number = drafts_[i].sources[j];
      if (number < 0) continue;
      const ProgramStep& source = steps[number];
      if (number == i - 1) {
        step.arguments[j] = {.source = Source::Previous};
      } else if (source.slot >= 0) {
        step.arguments[j] = {.place = static_cast<uint16_t>(source.slot), .source = Source::Slot};
        if (readers[number] == i) taken &= ~(uint64_t{1} << source.slot);
      } else {
        step.arguments[j] = {.data = source.out, .source = Source::Dense, .format = source.format};
      }
    }
    if (readers[i] > i + 1 && !takeSlot(step) && !step.out) step.out = stream_.scratch(count_);
  }
  return steps;
}

Program Assembler::finish(dim3 threads) {
  // The kernels have some shared memory of their own.
  constexpr size_t kForSlots = kUsualSharedBytes - (4 << 10);
  const size_t available = kForSlots / (sizeof(Octet) * threads.x * threads.y);
  Program program{.firstPosition = firstPosition_, .indices = stream_.memory->indexCheck()};
  const std::vector<ProgramStep> steps = withSlots(static_cast<int>(available), program.slots);
  program.steps = static_cast<int>(steps.size());
  const auto first = std::as_bytes(std::span(steps));
  const auto second = std::as_bytes(std::span(layouts_));
  std::vector<std::byte> code(first.begin(), first.end());
  code.insert(code.end(), second.begin(), second.end());
  if (code.size() <= sizeof program.inlined) {
    std::memcpy(program.inlined, code.data(), code.size());
  } else {
    program.uploaded = sendCode(stream_, code);
  }
  return program;
}

}  // namespace weft::kernel::cuda
