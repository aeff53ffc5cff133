// The server's life: it binds, loads, accepts, and at the end finishes what it has accepted.
#include <fmt/format.h>
#include <fmt/ostream.h>
#include <malloc.h>
#include <sys/resource.h>

#include "network/connection.h"
#include "options/protected_files.h"
#include "server.h"

namespace weft::server {
namespace {

using Tcp = asio::ip::tcp;

/// So many connections beyond the limit are told so at a time. The others wait in the backlog.
constexpr size_t kMostSurplus = 256;

Tcp::endpoint addressOf(asio::io_context& network, const nmt::ServingOptions& options) {
  beast::error_code error;
  const auto found =
      Tcp::resolver(network).resolve(options.host, std::to_string(options.port), {}, error);
  if (error || options.host.empty())
    throwError("option 'host': '{}' is no address, or known name of one", options.host);
  // `localhost` has both kinds, and clients know 127.0.0.1 better.
  for (const Tcp::endpoint address : found) {
    if (address.address().is_v4()) return address;
  }
  return *found.begin();
}

void requireListening(const beast::error_code& error, const Tcp::endpoint& address) {
  if (error)
    throwError("cannot listen on port {} of {}: {}", address.port(), address.address().to_string(),
               error.message());
}

/// The connections that the system's limit on files allows, once that is as high as it may be.
size_t allowedConnections() {
  constexpr size_t kOtherFiles = 64;
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;
  setrlimit(RLIMIT_NOFILE, &files);
  getrlimit(RLIMIT_NOFILE, &files);
  return std::max<size_t>(files.rlim_cur, 2 * (kMostSurplus + kOtherFiles)) - kMostSurplus -
         kOtherFiles;
}

class Listener {
 public:
  Listener(Service& service, Workers& workers, Tcp::acceptor& acceptor)
      : service_(service), workers_(workers), acceptor_(acceptor) {}

  Task<> accept() {
    asio::steady_timer timer(acceptor_.get_executor());
    for (;;) {
      beast::error_code error;
      Socket socket(acceptor_.get_executor());
      if (surplus_ < kMostSurplus) co_await acceptor_.async_accept(socket, orNote(error));
      if (!socket.is_open()) {
        co_await pause(timer, std::chrono::milliseconds(10));
        continue;
      }
      socket.set_option(Tcp::no_delay(true), error);
      const bool isSurplus = service_.connections >= service_.limits.connections;
      size_t& count = isSurplus ? surplus_ : service_.connections;
      ++count;
      // Whatever ends a connection concerns no other.
      asio::co_spawn(acceptor_.get_executor(),
                     serveConnection(service_, workers_, std::move(socket), isSurplus),
                     [&count](const std::exception_ptr&) { --count; });
    }
  }

  /// Returns when the server has been asked to stop, and has finished its work. It listens until
  /// then, for downloads, and to tell other requests to go elsewhere.
  Task<> keepHouse() {
    constexpr std::chrono::milliseconds kPeriod{100};
    constexpr size_t kPeriodsBetweenSweeps = 10;
    asio::steady_timer timer(acceptor_.get_executor());
    for (size_t periods = 1; !service_.isStopping(); ++periods) {
      co_await pause(timer, kPeriod);
      if (periods % kPeriodsBetweenSweeps == 0) sweep();
    }
    service_.log.info(
        fmt::format("Stopping; requests left to finish: {}", service_.queue.requests()));
    while (!service_.queue.isEmpty() || service_.downloads.isAwaited())
      co_await pause(timer, kPeriod);
  }

 private:
  void sweep() {
    service_.downloads.dropExpired();
    // Each thread's arena would keep the memory of the largest request that it has seen.
    constexpr size_t kBytesBetweenTrims = size_t{1} << 20;
    if (service_.queue.bytesEnded() - trimmedAt_ < kBytesBetweenTrims) return;
    trimmedAt_ = service_.queue.bytesEnded();
    malloc_trim(0);
  }

  Service& service_;
  Workers& workers_;
  Tcp::acceptor& acceptor_;
  size_t surplus_ = 0;
  size_t trimmedAt_ = 0;
};

/// A log that is one of the models' files must not be opened.
std::unique_ptr<const Catalogue> loadModels(const nmt::Options& given,
                                            const nmt::ServingOptions& options) {
  nmt::ProtectedFiles inputs(given);
  const nmt::ReadWatch watch = inputs.watch();
  auto catalogue = std::make_unique<const Catalogue>(options.models);
  inputs.requireOutputs(given);
  return catalogue;
}

void acceptUntilStopped(Service& service, Tcp::acceptor bound) {
  // The connections that are left go with the network, which the workers need until they end.
  asio::io_context network(1);
  Workers workers;
  const Tcp protocol = bound.local_endpoint().protocol();
  Tcp::acceptor acceptor(network, protocol, bound.release());
  Listener listener(service, workers, acceptor);
  const auto end = [&](const std::exception_ptr& failure) {
    network.stop();
    if (failure) std::rethrow_exception(failure);
  };
  asio::co_spawn(network, listener.accept(), end);
  asio::co_spawn(network, listener.keepHouse(), end);
  network.run();
}

}  // namespace

void serve(const nmt::Options& given, const std::function<bool()>& isAskedToStop) {
  nmt::ServingOptions options(given);
  asio::io_context setup;
  const Tcp::endpoint address = addressOf(setup, options);
  const Access access(options, address.address().is_loopback());
  // A port that is taken is found before the models load, but nobody can connect until they have.
  Tcp::acceptor acceptor(setup);
  beast::error_code error;
  acceptor.open(address.protocol(), error);
  if (!error) acceptor.set_option(Tcp::acceptor::reuse_address(true), error);
  if (!error) acceptor.bind(address, error);
  requireListening(error, address);

  const std::unique_ptr<const Catalogue> catalogue = loadModels(given, options);
  nmt::Log log(options.log);
  for (const std::string& line : catalogue->summary()) log.info(line);
  for (const std::string& line : catalogue->warnings()) log.warn(line);
  if (const size_t allowed = allowedConnections(); allowed < options.limits.connections) {
    options.limits.connections = allowed;
    log.warn(fmt::format("the limit on open files allows only {} connections", allowed));
  }

  if (isAskedToStop()) return;
  acceptor.listen(Tcp::acceptor::max_listen_connections, error);
  requireListening(error, address);
  // Marian's scripts wait for this line.
  log.info(fmt::format("Server is listening on port {}", acceptor.local_endpoint().port()));
  log.info(fmt::format("Open http://{}/ in a browser", fmt::streamed(acceptor.local_endpoint())));
  Service service{options.limits, access, *catalogue, log, isAskedToStop};
  acceptUntilStopped(service, std::move(acceptor));
}

}  // namespace weft::server
