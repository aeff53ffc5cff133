#include "network/job.h"

#include <fmt/format.h>

#include <poll.h>

#include <boost/core/demangle.hpp>
#include <typeinfo>

namespace weft::server {
namespace {

/// Unlike a read, this also tells if the client has sent more before it left.
bool hasLeft(Socket& client) {
  pollfd state{client.native_handle(), POLLRDHUP, 0};
  return !client.is_open() || poll(&state, 1, 0) > 0;
}

Response responseOf(const Job::Handler& handler, Call& call) {
  try {
    return handler(call);
  } catch (const std::exception& error) {
    const Refusal refusal = refusalFor(std::current_exception());
    // Its message may quote the text.
    if (refusal.status == Status::failed)
      call.service.log.warn(
          fmt::format("a request has failed with {}", boost::core::demangle(typeid(error).name())));
    return Response(refusal);
  }
}

}  // namespace

std::shared_ptr<Job> Job::start(Service& service, Workers& workers, Socket& client, Request request,
                                Handler handler) {
  const auto job = std::make_shared<Job>(client);
  const auto onNetworkThread = [job, executor = client.get_executor()](auto change) {
    asio::post(executor, [job, change = std::move(change)]() mutable {
      change(*job);
      job->wake_.cancel();
    });
  };
  const auto poll = [job] {
    if (job->isCancelled()) refuse(Status::abandoned, "The client has left");
  };
  const auto stream = [onNetworkThread](std::string line) {
    onNetworkThread([line = std::move(line)](Job& own) { own.streamed += line; });
  };
  workers.run([call = Call{service, std::move(request), poll, stream}, handler = std::move(handler),
               onNetworkThread]() mutable {
    onNetworkThread([response = responseOf(handler, call)](Job& own) mutable {
      own.response = std::move(response);
      own.isDone = true;
    });
  });
  return job;
}

Task<> Job::wait() {
  constexpr std::chrono::milliseconds kPatience{100};
  while (!isDone && streamed.empty()) {
    co_await pause(wake_, kPatience);
    if (!isDone && hasLeft(client_)) cancel();
  }
}

}  // namespace weft::server
