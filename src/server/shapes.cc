#include "server/shapes.h"

#include <algorithm>

namespace runsdk::server {
namespace {

void DropSecrets(Request& request) {
  if (request.arguments.text().find("[secret]") == std::string::npos) return;
  request.args = nullptr;
  for (Decision& approval : request.approvals) {
    if (!approval.args.is_undefined()) approval.args = nullptr;
  }
}

}  // namespace

Value ShapeOf(Request request) {
  DropSecrets(request);
  return request.ToValue();
}

Value ShapeOf(Outcome outcome) {
  std::ranges::for_each(outcome.requests, DropSecrets);
  return outcome.ToValue();
}

Value ShapeOf(RunInfo info) {
  std::ranges::for_each(info.outcome.requests, DropSecrets);
  return info.ToValue();
}

Value ShapeOf(Event event) {
  DropSecrets(event.request);
  return event.ToValue();
}

}  // namespace runsdk::server
