#pragma once

#include <map>
#include <span>
#include <string>

#include "isolate/sandbox/natives.h"

namespace runsdk::internal {

// A bundle of guest/libraries. It lies in the sandbox program's file, and costs nothing until it is
// read.
struct Library {
  const char* name;
  // ASCII.
  const char* begin;
  const char* end;
  // V8's compiled form of what is usually run of it. V8 compiles anew if that does not suit it.
  const uint8_t* cache_begin;
  const uint8_t* cache_end;
};

class Libraries {
 public:
  explicit Libraries(std::span<const Library> all) : all_(all) {}

  // Makes Compile in `isolate` act on this object.
  void Attach(v8::Isolate* isolate);

  // library(name): a function that takes the guest's kit and gives the bundle's exports.
  static void Compile(const CallbackInfo& info);

  // The cache of a library, as far as it has run. Empty if it has not.
  std::string CacheOf(const std::string& name) const;

 private:
  std::span<const Library> all_;
  std::map<std::string, v8::Global<v8::Function>> compiled_;
};

}  // namespace runsdk::internal
