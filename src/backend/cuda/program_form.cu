// Writes out the calls that the interpreter would make for a program.
#include "backend/cuda/program_form.h"
#include "weft/error.h"

namespace weft::kernel::cuda {
namespace {

constexpr const char* kFunctionNames[] = {
#define FN(Id, ...) "apply" #Id,
#include "core/pointwise.def"
};

class ProgramWriter {
 public:
  explicit ProgramWriter(const ProgramForm& form) : form_(form) {
    for (size_t number = 0; number < form.steps.size(); ++number) addStep(number);
  }

  std::string source() const {
    return std::string(form_.hasWholeOctets ? "#define WEFT_WHOLE_OCTETS\n" : "") +
           "#include \"backend/cuda/walks.h\"\n"
           "using namespace weft;\n"
           "using namespace weft::kernel;\n"
           "using namespace weft::kernel::cuda;\n" +
           formatMessage(
               "extern \"C\" __global__ void __launch_bounds__({})\n"
               "{}(const __grid_constant__ Program program, const {} walk) ",
               form_.lanes * form_.warps, kCompiledKernel, std::string(form_.walk)) +
           "{\n" +
           formatMessage(
               "__builtin_assume(blockDim.x == {});\n"
               "const auto* step = reinterpret_cast<const ProgramStep*>(program.{});\n"
               "const auto* layouts = reinterpret_cast<const Layout*>(step + {});\n",
               form_.lanes, form_.isUploaded ? "uploaded" : "inlined", form_.steps.size()) +
           sums_ + "walk([&](const auto& at) {\n" + loads_ + gathers_ + body_ +
           formatMessage("return v{};\n", form_.steps.size() - 1) + "});\n}\n";
  }

 private:
  using Kind = ProgramStep::Kind;
  using Source = Argument::Source;

  /// A load cannot pass a store, which may be to the same array. So as many as the registers hold
  /// go first, and the thread waits for memory once.
  std::string& textOfLoad(std::string& early) {
    constexpr int kMostEarlyLoads = 10;
    return earlyLoads_++ < kMostEarlyLoads ? early : body_;
  }

  std::string nameOf(size_t step, int place) {
    const ArgumentForm& argument = form_.steps[step].arguments[place];
    if (argument.source == Source::Slot) return formatMessage("v{}", argument.number);
    if (argument.number == inputs_) {
      (argument.source == Source::Number ? body_ : textOfLoad(loads_))
          .append(formatMessage("const Octet in{} = loadInput(Argument::Source({}), Format({}), "
                                "step[{}].arguments[{}], program, layouts, at);\n",
                                inputs_++, static_cast<int>(argument.source),
                                static_cast<int>(argument.format), step, place));
    }
    return formatMessage("in{}", argument.number);
  }

  void addStep(size_t number) {
    const StepForm& step = form_.steps[number];
    const std::string type = formatMessage("typeOf(Format({}))", static_cast<int>(step.format));
    std::string arguments;
    for (int place = 0; step.arity > 0 && place < 3; ++place)
      arguments += (place > 0 ? ", " : "") + nameOf(number, place < step.arity ? place : 0);
    const auto define = [&](std::string& text, const std::string& value) {
      text += formatMessage("const Octet v{} = {};\n", number, value);
    };
    if (step.kind == Kind::Sum) return addSum(number);
    if (step.kind == Kind::Gather) {
      define(textOfLoad(gathers_), formatMessage("gatherRow(program, step[{}], at)", number));
    } else if (step.kind == Kind::Function) {
      define(body_, formatMessage("roundedTo({}, applyEach<{}>({}))", type,
                                  kFunctionNames[static_cast<int>(step.fn)], arguments));
    } else {
      define(body_, formatMessage("applyNorm(ProgramStep::Kind({}), {}, step[{}].eps, at, {})",
                                  static_cast<int>(step.kind), step.centered ? "true" : "false",
                                  number, arguments));
    }
    if (!step.isStored) return;
    body_ += formatMessage("storeOctet(step[{}].out, {}, at.position, at.count, v{});\n", number,
                           type, number);
  }

  /// A sum stays in registers from row to row.
  void addSum(size_t number) {
    const std::string sum = formatMessage("v{}", number);
    const std::string added = nameOf(number, 0);
    sums_ += formatMessage("Octet {} = filledWith(0);\n", sum);
    body_ += formatMessage(
        "{} = applyEach<applyAdd>({}, {}, {});\n"
        "if (at.isLast) storeFloats(partialOf(step[{}], at), at.count, {});\n",
        sum, sum, added, added, number, sum);
  }

  const ProgramForm& form_;
  std::string sums_, loads_, gathers_, body_;
  int inputs_ = 0;
  int earlyLoads_ = 0;
};

}  // namespace

std::string sourceOf(const ProgramForm& form) { return ProgramWriter(form).source(); }

}  // namespace weft::kernel::cuda
