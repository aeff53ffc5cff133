#include "options/parsed/devices.h"

#include <algorithm>
#include <charconv>
#include <numeric>

#include "options/values.h"
#include "text/tokens.h"

namespace weft::nmt {
namespace {

size_t gpuNumber(const std::string& name) {
  size_t number = 0;
  const auto [end, error] = std::from_chars(name.data(), name.data() + name.size(), number);
  if (error != std::errc() || end != name.data() + name.size())
    throwError("option 'devices' takes the numbers of GPUs, or 'all', not '{}'", name);
  return number;
}

std::vector<size_t> gpusOf(const Options& options) {
  const auto names = options.getList<std::string>("devices");
  std::vector<size_t> gpus;
  if (names == std::vector<std::string>{"all"}) {
    gpus.resize(std::max<size_t>(availableGpus(), 1));  // without any, the first tells why
    std::iota(gpus.begin(), gpus.end(), 0);
  } else {
    std::ranges::transform(names, std::back_inserter(gpus), gpuNumber);
  }
  if (gpus.size() > 1 && options.command() == Command::score)
    throwError("option 'devices' names {} GPUs, but {} uses one", gpus.size(),
               nameOf(options.command()));
  return gpus;
}

/// What Bergamot's `gemm-precision` and its older switches ask for, if anything.
std::string bergamotArithmetic(const Options& options) {
  auto precision = options.get<std::string>("gemm-precision");
  for (const std::string_view name : splitAt(kPrecisionSwitches, ' ')) {
    if (precision.empty() && options.get<bool>(std::string(name))) precision = name;
  }
  if (precision.starts_with("int8") || precision == "optimize8") return "int8";
  if (precision.empty()) return precision;
  checkedValues(requireFlag(options.command(), "gemm-type"), {precision});
  return precision == "auto" ? "float32" : precision;
}

}  // namespace

DeviceOptions::DeviceOptions(const Options& options, const std::string& ownArithmetic)
    : threads(options.get<size_t>("cpu-threads")), trains(options.command() == Command::train) {
  if ((bitOf(options.command()) & kRunning) == 0) return;
  // Marian's configs name a GPU even where they ask for the CPU.
  if (threads == 0) gpus = gpusOf(options);
  arithmetic = productType(options);
  if (!trains) quantizeRange = options.get<float>("quantize-range");
  if (!trains && arithmetic == "float32" && !options.has("gemm-type")) {
    for (const std::string& other : {ownArithmetic, bergamotArithmetic(options)}) {
      if (!other.empty()) arithmetic = other;
    }
  }
  if (gpus.empty() && arithmetic == "tf32")
    throwError("to {} in tf32 needs a GPU; name one with --devices", nameOf(options.command()));
  // A CPU gains nothing from training in float16, and a recipe for GPUs should still run on it.
  if (arithmetic == "float16" && (!trains || gpus.empty()))
    arithmetic = trains ? "float32" : "packed16";
}

std::vector<DeviceId> DeviceOptions::all() const {
  std::vector<DeviceId> devices;
  devices.reserve(gpus.size());
  for (const size_t gpu : gpus) devices.emplace_back(gpu, DeviceType::gpu);
  return devices.empty() ? std::vector{CPU0} : devices;
}

std::string productType(const Options& options) {
  const auto types = options.getList<std::string>("precision");
  if (types.size() > 1 && types[1] != "float32")
    throwError("option 'precision': the parameters are kept in float32, not in {}", types[1]);
  if (auto own = options.get<std::string>("gemm-type"); own != "float32" && own != "auto")
    return own;
  if (options.get<bool>("fp16")) return "float16";
  return types.empty() ? "float32" : types[0];
}

}  // namespace weft::nmt
