#include "system/devices.h"

#include <algorithm>
#include <charconv>
#include <numeric>

#include "options/flags.h"

namespace weft::nmt {
namespace {

bool runsAModel(const Options& options) { return (bitOf(options.command()) & kRunning) != 0; }

size_t gpuNumber(const std::string& name) {
  size_t number = 0;
  const auto [end, error] = std::from_chars(name.data(), name.data() + name.size(), number);
  if (error != std::errc() || end != name.data() + name.size())
    throwError("option 'devices' takes the numbers of GPUs, or 'all', not '{}'", name);
  return number;
}

}  // namespace

// Marian's configs name a GPU even where they ask for the CPU.
std::vector<size_t> gpusOf(const Options& options) {
  if (!runsAModel(options) || options.get<size_t>("cpu-threads") > 0) return {};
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

std::vector<DeviceId> devicesOf(const Options& options) {
  std::vector<DeviceId> devices;
  for (const size_t gpu : gpusOf(options)) devices.emplace_back(gpu, DeviceType::gpu);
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

Ptr<ExpressionGraph> createGraph(const Options& options, bool inference, size_t worker) {
  auto graph = New<ExpressionGraph>(inference);
  const std::vector<size_t> gpus = gpusOf(options);
  graph->setDevice(gpus.empty() ? CPU0 : DeviceId(gpus.at(worker), DeviceType::gpu));
  const Ptr<Backend> backend = graph->getBackend();
  if (gpus.empty()) backend->setThreads(options.get<size_t>("cpu-threads"));
  if (!runsAModel(options)) return graph;

  const bool trains = options.command() == Command::train;
  std::string type = productType(options);
  if (gpus.empty() && type == "tf32")
    throwError("to {} in {} needs a GPU; name one with --devices", nameOf(options.command()), type);
  // A CPU gains nothing from training in float16, and a recipe for GPUs should still run on it.
  if (type == "float16" && (!trains || gpus.empty())) type = trains ? "float32" : "packed16";
  backend->setGemmType(type);
  if (!trains) backend->setQuantizeRange(options.get<float>("quantize-range"));
  return graph;
}

}  // namespace weft::nmt
