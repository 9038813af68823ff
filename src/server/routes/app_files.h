#pragma once

// The files in an app's public/, as a plain file server would send them.

#include <string>

#include "server/apps/code.h"
#include "server/http.h"

namespace runsdk::server {

// Returns the file that `path` names, or else a 404 with a page that lists the app's pages. `path`
// is not decoded, and has no slash at its start. The URL of public/ is `root`, which ends in a
// slash. The caller adds the content security policy.
Reply AppFileReply(const AppFiles& files, const std::string& path, const std::string& root);

// A page that tells a person, inside an app's frame, what went wrong. `more_html` is not escaped.
Reply NoticePage(int status, const std::string& heading, const std::string& text,
                 const std::string& more_html = "");

// Puts the element `script` before any script of the page, but after its doctype.
void InsertFirstScript(std::string& html, const std::string& script);

}  // namespace runsdk::server
