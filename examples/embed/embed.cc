// A script that pauses twice: for an approval, and then for a login. There is no store, so each
// pause gives a continuation, which the application keeps wherever it likes.

#include <runsdk/runsdk.h>

#include <atomic>
#include <iostream>
#include <string>

struct Receipt {
  std::string id;
  double amount;
};
RUNSDK_STRUCT(Receipt, id, amount)

int main() try {
  std::atomic<bool> logged_in = false;
  runsdk::Runtime runtime({.keys = {runsdk::Key::Generate()}});

  runtime.Add("payments.refund",
              {.description = "Refund an order",
               .approval = [](const std::string&, double amount) { return amount > 100; },
               .parameters = {"orderId", "amount"}},
              [&](runsdk::Call& call, const std::string& order_id, double amount) {
                while (!logged_in)
                  call.RequireAuth({.provider = "bank", .url = "https://bank.example/login"});
                return Receipt{.id = "refund-" + order_id, .amount = amount};
              });
  std::cout << runtime.Types();

  runsdk::Outcome outcome =
      runtime
          .Run("return await payments.refund(input.order, 250);",
               {.input = runsdk::Value::Object({{"order", "A-17"}}), .principal = "user:17"})
          .get();

  while (outcome.paused()) {
    const runsdk::Request& request = outcome.requests[0];
    std::cout << NameOf(request.kind) << ": " << request.reason << ' ' << request.args << '\n';
    const bool is_login = request.kind == runsdk::RequestKind::kAuth;
    logged_in = is_login;
    const runsdk::Decision decision =
        is_login ? request.Authenticated("user:17") : request.Approve("user:4");
    outcome = runtime.Resume({.continuation = outcome.continuation}, {decision}).get();
  }

  std::cout << NameOf(outcome.status) << ": " << outcome.value << '\n';
  return outcome.completed() ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 2;
}
