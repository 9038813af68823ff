#pragma once

#include <map>
#include <string>
#include <unordered_map>
#include <vector>

#include "isolate/sandbox/natives.h"

namespace runsdk::internal {

// V8's ES modules, by number. The guest decides what each import means; guest/host.ts has the
// contract of each function.
class Modules {
 public:
  // Makes the functions in `isolate` act on this object.
  void Attach(v8::Isolate* isolate);

  static void Compile(const CallbackInfo& info);
  static void Wrap(const CallbackInfo& info);
  static void Bind(const CallbackInfo& info);
  static void Link(const CallbackInfo& info);
  static void Evaluate(const CallbackInfo& info);
  static void IsEvaluating(const CallbackInfo& info);
  static void NamespaceOf(const CallbackInfo& info);

  // Gives what Compile gives. Finding the places of the imports takes a pass over the whole text.
  static v8::Local<v8::Array> Add(v8::Isolate* isolate, v8::Local<v8::Module> module,
                                  bool with_places = false);

 private:
  struct Entry {
    v8::Global<v8::Module> module;
    std::map<std::string, uint32_t> imports;
  };

  static Modules& Of(v8::Isolate* isolate);
  static Entry& EntryOf(const CallbackInfo& info);
  static v8::MaybeLocal<v8::Module> Resolve(v8::Local<v8::Context> context,
                                            v8::Local<v8::String> specifier,
                                            v8::Local<v8::FixedArray> attributes,
                                            v8::Local<v8::Module> importer);

  std::vector<Entry> entries_;
  std::unordered_map<int, size_t> by_script_id_;
};

}  // namespace runsdk::internal
