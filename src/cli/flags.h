#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace runsdk::cli {

enum ExitStatus : uint8_t { kCompleted = 0, kFailed = 1, kMisuse = 2, kPaused = 3 };

struct Flags;
// Carries out one command. commands.h declares them all.
using Handler = ExitStatus (*)(const Flags&);

// The command line, as it was typed.
struct Flags {
  Handler command = nullptr;
  std::string store;
  std::string keys;
  bool hardened = false;
  bool json = false;

  // help
  std::vector<std::string> topic;

  // run, mcp, check, types
  std::string file;
  std::optional<std::string> input;
  std::string read;
  std::string write;
  bool stage = false;
  std::vector<std::string> http;
  bool kv = false;
  bool apps = false;
  std::vector<std::string> labels;
  std::string config;
  std::vector<std::string> packages;
  std::string packages_from;
  std::vector<std::string> limits;
  std::string time_zone = "UTC";
  std::string locale = "en-US";
  bool preview = false;
  bool no_dialogs = false;
  std::string on_repeat = "refuse";
  std::optional<bool> check;

  // run, mcp, check, sessions
  std::string session;

  // run, approve, deny, policy
  std::string policy;
  std::vector<std::string> roles;

  // run, pending, grants, revoke, policy explain
  std::optional<std::string> principal;
  std::optional<std::string> scope;

  // show, resume, cancel, audit, erase
  std::string run_id;

  // resume, wait, fork, runs, prune, sessions
  bool dry_run = false;
  std::string duration;
  std::optional<int64_t> pause;
  std::optional<std::string> application;
  std::string state;
  std::string receipts_age;
  std::string totals_age;

  // approve, deny, login
  std::vector<std::string> requests;
  std::string action = "approve";
  std::optional<std::string> value;
  std::string reason;
  std::string by;
  std::optional<std::string> args;
  std::optional<int64_t> grant;
  std::optional<std::string> grant_args;
  std::string grant_for;
  std::string grant_per = "run";

  // pending, runs, sessions
  std::optional<int64_t> limit;
  std::string after;

  // grants revoke, revoke, restore, login, diff, secret
  std::string id;
  std::optional<std::string> function;
  bool everything = false;

  // serve
  int port = 8787;
  std::string listen = "127.0.0.1";
  std::string url;
  std::string app_domain;
  std::vector<std::string> proxies;
  std::string webhook;
  int64_t rate = 200;
  int64_t max_body_bytes = int64_t{11} << 20;
  std::string retention = "30d";

  // token
  bool all_scopes = false;
  bool link = false;
  // 0 if it is not given.
  int link_port = 0;
  bool release_name = false;

  // app
  std::optional<std::string> app;
  std::optional<std::string> from;
  std::optional<std::string> owner;
  std::optional<int64_t> version;
  bool yes = false;
  bool force = false;
  bool all_owners = false;
  bool shared_apps = false;
  bool only_errors = false;
  std::string request_path;
  std::optional<std::string> method;
  std::vector<std::string> headers;
  std::optional<std::string> body;

  // audit
  std::string key;
  std::string head;
  int64_t after_receipt = 0;

  // policy
  std::optional<std::string> effect;
  std::optional<std::string> boundary;
  int64_t min_approvals = 3;
};

}  // namespace runsdk::cli
