#pragma once

// Finds the images and files in a script's result, so that a model gets them as content and not as
// base64.

#include <functional>
#include <string_view>
#include <vector>

#include "runsdk/outcome.h"
#include "runsdk/value.h"

namespace runsdk::internal {

// Says whether the reader takes a file of this media type as content.
using TakesType = std::function<bool(std::string_view media_type)>;

// Whether files of this media type are text, if their bytes are UTF-8.
bool IsTextType(std::string_view media_type);
// Whether this is one of the four types of image that the APIs of models take.
bool IsImageType(std::string_view media_type);

struct Detached {
  // The value with a short note in place of each image or file. A text file that is not attached
  // has its text there.
  Value value{};
  std::vector<ContentBlock> attachments{};
};

// With an empty `takes`, nothing is attached, and the notes give no reason for that.
Detached Detach(const Value& value, const ContentLimits& limits, const TakesType& takes);

// Like Outcome::ToModelContent, for a reader that takes only some types.
std::vector<ContentBlock> ContentOf(const Outcome& outcome, const ContentLimits& limits,
                                    const TakesType& takes);

}  // namespace runsdk::internal
