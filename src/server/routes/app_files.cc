#include "server/routes/app_files.h"

#include <algorithm>

#include "base/text/encoding.h"

namespace runsdk::server {
namespace {

constexpr std::string_view kPublicFolder = "public/";

std::string AsHtmlText(std::string_view text) {
  std::string html;
  for (const char c : VisibleText(text)) {
    if (std::string_view("&<>\"'").find(c) == std::string_view::npos)
      html += c;
    else
      html += "&#" + std::to_string(c) + ";";
  }
  return html;
}

std::string UrlOfAppFile(const std::string& root, std::string_view name) {
  std::string url = root;
  for (const char c : name) url += c == '/' ? "/" : internal::PercentEncoded({&c, 1});
  return url;
}

Reply MissingPageReply(const AppFiles& files, const std::string& name, const std::string& root) {
  std::string links;
  for (const auto& [path, content] : files) {
    if (!path.starts_with(kPublicFolder) || !path.ends_with(".html")) continue;
    const std::string page = path.substr(kPublicFolder.size());
    links += "<li><a href=\"" + AsHtmlText(UrlOfAppFile(root, page)) + "\">" + AsHtmlText(page) +
             "</a></li>";
  }
  return NoticePage(404, "There is no such page",
                    "The app has no file " + Quoted(name) +
                        ". Its server module gets only the paths that start with /api/.",
                    links.empty() ? "" : "<p>The app has these pages:</p><ul>" + links + "</ul>");
}

}  // namespace

Reply AppFileReply(const AppFiles& files, const std::string& path, const std::string& root) {
  std::string name = std::string(kPublicFolder) + DecodePath(path);
  if (name.ends_with('/')) name += "index.html";
  for (const std::string& one : {name, name + ".html"}) {
    if (const auto found = files.find(one); found != files.end())
      return {.headers = {{"content-type", ContentTypeOf(one)}}, .body = BytesOf(found->second)};
  }
  // The relative links of a folder's page need the slash.
  if (files.contains(name + "/index.html"))
    return {.status = 302,
            .headers = {{"location", UrlOfAppFile(root, name.substr(kPublicFolder.size()) + "/")}}};
  return MissingPageReply(files, name, root);
}

Reply NoticePage(int status, const std::string& heading, const std::string& text,
                 const std::string& more_html) {
  return {
      .status = status,
      .headers = {{"content-type", "text/html; charset=utf-8"}},
      .body = R"(<!doctype html><html lang="en"><meta name="color-scheme" content="light dark">)"
              R"(<meta name="viewport" content="width=device-width, initial-scale=1"><title>)" +
              AsHtmlText(heading) +
              R"(</title><main style="max-width: 36rem; margin: 4rem auto; padding: 0 1rem; )"
              R"(font: 1rem/1.5 system-ui, sans-serif"><h1 style="font-size: 1.375rem">)" +
              AsHtmlText(heading) + "</h1><p>" + AsHtmlText(text) + "</p>" + more_html + "</main>"};
}

void InsertFirstScript(std::string& html, const std::string& script) {
  size_t at = html.starts_with("\xEF\xBB\xBF") ? 3 : 0;
  // White space and comments may come before the doctype.
  size_t next = html.find_first_not_of(" \t\r\n", at);
  while (next != std::string::npos && html.compare(next, 4, "<!--") == 0) {
    next = html.find("-->", next);
    if (next != std::string::npos) next = html.find_first_not_of(" \t\r\n", next + 3);
  }
  if (next != std::string::npos && LowerCase(html.substr(next, 9)) == "<!doctype")
    at = std::min(html.find('>', next), html.size() - 1) + 1;
  html.insert(at, script);
}

}  // namespace runsdk::server
