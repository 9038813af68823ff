#pragma once

#include <cstdint>

#include "bridge/steps.h"

namespace runsdk::bridge {

// An iterator that lives in a binding's language, under the number of the step that made it.
class LanguageSource final : public ItemSource {
 public:
  LanguageSource(Steps& steps, int64_t number) : steps_(steps), number_(number) {}

  void Pull(Call& call, const Wanted& wanted, Callback<Batch> done) override {
    const Value request = Value::Object({{"iterator", number_},
                                         {"items", wanted.items},
                                         {"bytes", wanted.bytes},
                                         {"ms", wanted.ms},
                                         {"mayWorkAhead", wanted.may_work_ahead}});
    steps_.Pull(call, request, [done = std::move(done)](Result<Value> reply) {
      done(Result<Batch>::Of([&] {
        return Batch{.items = reply.value()[1].As<std::vector<Value>>(),
                     .done = reply.value()[0].As<bool>()};
      }));
    });
  }

  void Close(Callback<Value> done) override { steps_.CloseIterator(number_, std::move(done)); }

 private:
  Steps& steps_;
  int64_t number_;
};

}  // namespace runsdk::bridge
