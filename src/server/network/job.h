#pragma once

#include <atomic>
#include <string>

#include "network/beast.h"
#include "service.h"
#include "workers.h"

namespace weft::server {

/// A request that runs on a worker, as the network's thread sees it.
class Job {
 public:
  using Handler = std::function<Response(Call&)>;

  static std::shared_ptr<Job> start(Service& service, Workers& workers, Socket& client,
                                    Request request, Handler handler);
  explicit Job(Socket& client) : client_(client), wake_(client.get_executor()) {}

  /// Until there is a response or a part of a stream. It cancels the job if the client has left.
  Task<> wait();
  void cancel() { isCancelled_ = true; }
  bool isCancelled() const { return isCancelled_; }

  /// What has been streamed, and not taken yet.
  std::string streamed;
  /// It holds only once the job is done.
  Response response{"", ""};
  bool isDone = false;

 private:
  Socket& client_;
  asio::steady_timer wake_;
  std::atomic<bool> isCancelled_ = false;
};

}  // namespace weft::server
