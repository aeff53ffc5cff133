#include "messages.h"

#include <fmt/format.h>

#include "json.h"

namespace weft::server {

void requireSize(std::string_view what, size_t bytes, size_t limit) {
  constexpr double kMegabyte = 1 << 20;
  if (bytes > limit)
    refuse(Status::tooLarge, "{} is too large; the limit is {} MB", what,
           fmt::format("{:.3g}", static_cast<double>(limit) / kMegabyte));
}

Refusal refusalFor(const std::exception_ptr& error) {
  constexpr const char* kNoMemory = "The server is out of memory";
  try {
    std::rethrow_exception(error);
  } catch (const Refusal& refusal) {
    return refusal;
  } catch (const AllocationException&) {
    return {Status::unavailable, kNoMemory};
  } catch (const std::bad_alloc&) {
    return {Status::unavailable, kNoMemory};
  } catch (const Error& cause) {
    return {Status::badRequest, cause.what()};
  } catch (const std::exception& cause) {
    return {Status::failed, cause.what()};
  }
}

Response::Response(const Refusal& refusal) : Response(responseOf({{"error", refusal.what()}})) {
  status = refusal.status;
  if (status == Status::queueFull || status == Status::unavailable)
    headers.emplace_back("Retry-After", "1");
}

}  // namespace weft::server
