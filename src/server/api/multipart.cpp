// Beast parses the headers and their parameters. What is left is to find the boundaries.
#include "api/multipart.h"

#include <boost/beast/http/empty_body.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/rfc7230.hpp>

#include <algorithm>

#include "urls.h"
#include "weft/error.h"

namespace weft::server {
namespace {

namespace http = boost::beast::http;

[[noreturn]] void refuseForm(std::string_view cause) {
  throwError("Invalid request: the multipart form {}", cause);
}

std::optional<std::string> parameterOf(std::string_view header, std::string_view name) {
  header.remove_prefix(std::min(header.find(';'), header.size()));
  for (const auto& [key, value] : http::param_list(header)) {
    if (boost::beast::iequals(key, name)) return std::string(value);
  }
  return std::nullopt;
}

/// `text` starts with the line break after its boundary.
Part partOf(std::string_view text) {
  constexpr std::string_view kBlankLine = "\r\n\r\n";
  constexpr size_t kMostHeaderBytes = 4096;
  const size_t end = text.substr(0, kMostHeaderBytes).find(kBlankLine);
  if (end == std::string_view::npos) refuseForm("has a part without a header");
  const std::string head = "POST / HTTP/1.1" + std::string(text.substr(0, end + kBlankLine.size()));
  http::request_parser<http::empty_body> parser;
  parser.body_limit(UINT64_MAX);
  boost::beast::error_code error;
  parser.put(boost::asio::buffer(head), error);
  const std::string_view disposition = parser.get()[http::field::content_disposition];
  const std::optional<std::string> name = parameterOf(disposition, "name");
  if (error || !name) refuseForm("has a part with a malformed header, or without a name");
  const std::string_view encoding = parser.get()[http::field::content_transfer_encoding];
  if (boost::beast::iequals(encoding, "base64") ||
      boost::beast::iequals(encoding, "quoted-printable"))
    refuseForm("has an encoded part; send its bytes as they are");
  Part part{*name, parameterOf(disposition, "filename"), text.substr(end + kBlankLine.size())};
  // As in `UTF-8''na%C3%AFve.txt`, which .NET sends.
  if (const std::optional<std::string> own = parameterOf(disposition, "filename*"))
    part.fileName = percentDecoded(own->substr(own->rfind('\'') + 1));
  return part;
}

}  // namespace

void forEachPart(std::string_view contentType, std::string_view body,
                 const std::function<void(const Part&)>& use) {
  constexpr size_t kLongestBoundary = 70;
  const std::string boundary = parameterOf(contentType, "boundary").value_or("");
  if (boundary.empty() || boundary.size() > kLongestBoundary) refuseForm("has no valid boundary");
  const std::string delimiter = "\r\n--" + boundary;
  const auto endOfPart = [&] {
    const size_t end = body.find(delimiter);
    if (end == std::string_view::npos) refuseForm("ends before its last boundary");
    return end;
  };
  // The first needs no line break before it.
  const std::string_view first = std::string_view(delimiter).substr(2);
  body.remove_prefix(body.starts_with(first) ? first.size() : endOfPart() + delimiter.size());
  while (!body.starts_with("--")) {
    body.remove_prefix(std::min(body.find_first_not_of(" \t"), body.size()));
    const size_t end = endOfPart();
    use(partOf(body.substr(0, end)));
    body.remove_prefix(end + delimiter.size());
  }
}

}  // namespace weft::server
