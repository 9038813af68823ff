#include "cli/syntax.h"

#include "cli/commands.h"

namespace runsdk::cli {
namespace {

// An empty name, as from a variable that is not set, must not stand for none.
CLI::Option* NotEmpty(CLI::Option* option) {
  return option->check([](const std::string& text) { return text.empty() ? "it is empty" : ""; });
}

void AddFunctions(CLI::App& command, Flags& flags) {
  command
      .add_option("--read", flags.read,
                  "Let the script list, find and read the files in this folder")
      ->type_name("DIR");
  auto* write = command
                    .add_option("--write", flags.write,
                                "Also give it files.write and files.remove there, which ask")
                    ->type_name("DIR");
  command.add_flag("--stage", flags.stage, "Have those ask once instead, at the end, with a diff")
      ->needs(write);
  command
      .add_option("--http", flags.http,
                  "Let it fetch what starts with this; methods other than GET and HEAD ask")
      ->type_name("URL_PREFIX")
      ->allow_extra_args(false);
  command.add_flag("--kv", flags.kv, "Give it storage that lasts, for its scope");
  NotEmpty(
      command.add_option("--config", flags.config,
                         "Give it what a runsdk.toml has, or the MCP servers of an editor's JSON"))
      ->type_name("FILE");
}

void AddLabels(CLI::App& command, Flags& flags, const char* purpose) {
  command.add_option("--label", flags.labels, purpose)->allow_extra_args(false);
}

void AddRoles(CLI::App& command, Flags& flags, const char* purpose) {
  command.add_option("--role", flags.roles, purpose)->allow_extra_args(false);
}

void AddBy(CLI::App& command, Flags& flags) {
  command.add_option("--by", flags.by, "Who decides; by default, your user name");
}

void AddAppsFlag(CLI::App& command, Flags& flags) {
  command.add_flag("--apps", flags.apps, "Let it read and change the apps of its principal");
}

void AddRunFlags(CLI::App& run, Flags& flags) {
  run.add_option("--input", flags.input, "The script's `input`")->type_name("JSON");
  AddFunctions(run, flags);
  AddAppsFlag(run, flags);
  NotEmpty(run.add_option("--policy", flags.policy,
                          "Judge every call by this policy, which alone then says what asks"))
      ->type_name("FILE");
  run.add_flag("--preview", flags.preview,
               "Only record the writes at first, and ask once for that plan");
  NotEmpty(run.add_option("--principal", flags.principal, "Who acts; by default, your user name"));
  AddRoles(run, flags, "A role of the principal");
  run.add_option("--scope", flags.scope, "The tenant");
  AddLabels(run, flags, "A label that the run has from the start");
  run.add_option("--limit", flags.limits, "Set a limit, such as cpu_ms=2000")
      ->type_name("NAME=N")
      ->allow_extra_args(false);
  run.add_option("--time-zone", flags.time_zone, "The script's time zone")->capture_default_str();
  run.add_option("--locale", flags.locale, "The script's locale")->capture_default_str();
}

void AddDecision(CLI::App& command, Flags& flags) {
  command.add_option("requests", flags.requests, "Ids from `runsdk pending`, whole or cut short")
      ->required()
      ->type_name("REQUEST");
  AddBy(command, flags);
  AddRoles(command, flags, "A role of the one who decides");
  command
      .add_option("--policy", flags.policy,
                  "Look up their roles in this policy; by default, the one given to `runsdk run`")
      ->type_name("FILE");
}

void AddApproval(CLI::App& approve, Flags& flags) {
  AddDecision(approve, flags);
  approve.add_option("--action", flags.action, "For a request that is not an approval")
      ->check(CLI::IsMember({"approve", "authenticated", "answer", "retry", "succeeded"}));
  approve.add_option("--value", flags.value, "The answer, or the result of a call that succeeded")
      ->type_name("JSON");
  NotEmpty(approve.add_option("--args", flags.args, "The list of all arguments, to use instead"))
      ->type_name("JSON");
  auto* grant =
      approve.add_option("--grant", flags.grant, "Also grant this many more calls of the function")
          ->type_name("N");
  approve
      .add_option("--grant-args", flags.grant_args,
                  "Their bounds, as in a policy; by default, the same arguments")
      ->type_name("JSON")
      ->needs(grant);
  approve.add_option("--grant-for", flags.grant_for, "How long the grant lasts, such as 1h")
      ->type_name("TIME")
      ->needs(grant);
  approve.add_option("--grant-per", flags.grant_per, "Whom it is for; by default, the run")
      ->check(CLI::IsMember({"run", "principal"}))
      ->needs(grant);
}

// Adds commands. Parsing stores the command that was typed in the flags.
class Menu {
 public:
  explicit Menu(Flags& flags) : flags_(flags) {}

  void AddShared(CLI::App& command) {
    command
        .add_option("--store", flags_.store,
                    "Where runs are kept; by default $RUNSDK_STORE, or $XDG_STATE_HOME/runsdk")
        ->type_name("FILE|URL");
    NotEmpty(command.add_option("--keys", flags_.keys,
                                "The store's keys, newest first; by default $RUNSDK_KEYS_FILE"))
        ->type_name("FILE");
    command.add_flag_callback(
        "--hardened", [&flags = flags_] { flags.hardened = true; },
        "Run scripts without a JIT, which is safer and slower");
    command.add_flag_callback("--json", [&flags = flags_] { flags.json = true; }, "Print JSON");
  }

  // Without a `command`, it is only a group of others.
  CLI::App& Add(CLI::App& parent, const char* name, const char* purpose,
                Handler command = nullptr) {
    CLI::App& added =
        *parent.add_subcommand(name, purpose)
             ->preparse_callback([&flags = flags_, command](size_t) { flags.command = command; });
    added.require_subcommand(command == nullptr ? 1 : 0, 1);
    AddShared(added);
    return added;
  }

  CLI::App& AddForRun(CLI::App& parent, const char* name, const char* purpose, Handler command) {
    CLI::App& added = Add(parent, name, purpose, command);
    added.add_option("run", flags_.run_id, "The id of the run")->required()->type_name("RUN");
    return added;
  }

 private:
  Flags& flags_;
};

void AddFleet(Menu& menu, CLI::App& app, Flags& flags) {
  CLI::App& resume = menu.Add(app, "resume", "Go on with a run: after a timer, or a crash", Resume);
  NotEmpty(resume.add_option("run", flags.run_id, "The id of the run"))->type_name("RUN");
  resume.add_flag("--dry-run", flags.dry_run,
                  "Only tell whether it would replay; without RUN, for all that have not ended");
  NotEmpty(
      menu.AddForRun(app, "wait", "Wait for a run to end, resuming it when it is due", Wait)
          .add_option("--timeout", flags.duration, "Stop waiting after this long, such as 10m"))
      ->type_name("TIME");
  menu.AddForRun(app, "cancel", "End a run for good", Cancel);
  menu.AddForRun(app, "fork", "Make a new run from a pause, to try another decision", Fork)
      .add_option("--pause", flags.pause, "Which pause, from 1; by default, the one that it is in")
      ->type_name("N");

  CLI::App& runs = menu.Add(app, "runs", "List runs, oldest first", Runs);
  runs.add_option("--state", flags.state, "Only those in this state")
      ->check(CLI::IsMember({"running", "paused", "set_aside", "completed", "failed"}));
  runs.add_option("--application", flags.application, "Only those of this application");
  runs.add_option("--scope", flags.scope, "Only those of this scope");
  runs.add_option("--limit", flags.limit, "At most this many");
  runs.add_option("--after", flags.after, "Only those after this one")->type_name("RUN");

  CLI::App& prune = menu.Add(app, "prune", "Remove runs that have ended", Prune);
  prune
      .add_option("--older-than", flags.duration, "How long ago they must have ended, such as 30d")
      ->required()
      ->type_name("TIME");
  NotEmpty(prune.add_option("--application", flags.application, "Only those of this application"));
  menu.Add(app, "reseal", "Seal all with the first of the keys, so that the others can go", Reseal);
}

void AddAuthority(Menu& menu, CLI::App& app, Flags& flags) {
  const auto add_id = [&](CLI::App& command) {
    command.add_option("id", flags.id, "From the list")->required()->type_name("ID");
    AddBy(command, flags);
  };
  CLI::App& grants = menu.Add(app, "grants", "List the grants that can still be used", Grants);
  grants.add_option("--scope", flags.scope, "Only those of this scope");
  grants.add_option("--principal", flags.principal, "Only those of this principal");
  add_id(menu.Add(grants, "revoke", "Revoke a grant", RevokeGrant));

  CLI::App& revoke =
      menu.Add(app, "revoke", "The kill switch: deny calls from now on, in every process", Revoke);
  NotEmpty(revoke.add_option("--principal", flags.principal, "Those of this principal"));
  NotEmpty(revoke.add_option("--scope", flags.scope, "Those of this scope"));
  NotEmpty(revoke.add_option("--function", flags.function,
                             "Those of this function, namespace or pattern"));
  revoke.add_flag("--everything", flags.everything, "All of them");
  revoke.add_flag("--force", flags.force, "Revoke a function even if no stored run has it");
  revoke.add_option("--reason", flags.reason, "For the receipt");
  AddBy(revoke, flags);
  menu.Add(app, "revocations", "List what is revoked", Revocations)
      .add_option("--scope", flags.scope, "Only those that bear on this scope");
  add_id(menu.Add(app, "restore", "End a revocation", Restore));
}

void AddAudit(Menu& menu, CLI::App& audit, Flags& flags) {
  CLI::App& verify =
      menu.Add(audit, "verify", "Check the signature and the place of every receipt", VerifyAudit);
  NotEmpty(verify.add_option("file", flags.file,
                             "An export, in place of the store; - for standard input"))
      ->type_name("FILE");
  NotEmpty(verify.add_option("--key", flags.key,
                             "The public key that you trust; by default, the store's"))
      ->type_name("HEX|FILE");
  NotEmpty(verify.add_option("--head", flags.head, "The head that an earlier check printed"))
      ->type_name("HEAD|FILE");
  CLI::App& lines = menu.Add(audit, "export", "Print the receipts as JSON Lines", ExportAudit);
  NotEmpty(lines.add_option("--run", flags.run_id, "Only those of this run"))->type_name("RUN");
  lines.add_option("--after", flags.after_receipt, "Only those after this number")->type_name("N");
  menu.AddForRun(audit, "replay", "Run a script again with no effects, and compare", ReplayRun);
  menu.Add(audit, "key", "Print the public key", PrintKey);
}

void AddPolicy(Menu& menu, CLI::App& policy, Flags& flags) {
  const auto add = [&](const char* name, const char* purpose, Handler command) -> CLI::App& {
    CLI::App& added = menu.Add(policy, name, purpose, command);
    added.add_option("policy", flags.policy, "A TOML file")->required()->type_name("FILE");
    return added;
  };
  CLI::App& explain = add("explain", "Say why a call gets its verdict", ExplainPolicy);
  explain.add_option("function", flags.function, "As in payments.refund")->required();
  explain.add_option("arguments", flags.args, R"(By their names, as in {"amount": 250})")
      ->type_name("JSON");
  explain.add_option("--effect", flags.effect, "That of the function; by default write")
      ->check(CLI::IsMember({"read", "write", "destructive"}));
  explain.add_option("--principal", flags.principal, "Who acts");
  AddRoles(explain, flags, "A role of the principal");
  explain.add_option("--scope", flags.scope, "The tenant");
  AddLabels(explain, flags, "A label that the run has");
  add("test", "Show the recorded calls that a policy would treat differently", TestPolicy);
  menu.Add(policy, "suggest", "Draft rules from repeated approvals", SuggestPolicy)
      .add_option("--min", flags.min_approvals, "The least number of approvals for a rule")
      ->capture_default_str();
  CLI::App& check = add("check", "Check a policy's file", CheckPolicy);
  NotEmpty(check.add_option("--within", flags.boundary,
                            "Also prove, with z3, that it allows nothing outside this one"))
      ->type_name("BOUNDARY");
}

void AddSecrets(Menu& menu, CLI::App& secret, Flags& flags) {
  const auto add = [&](const char* name, const char* purpose, Handler command) -> CLI::App& {
    CLI::App& added = menu.Add(secret, name, purpose, command);
    added.add_option("name", flags.id, "As in the `secret` of a credential")
        ->required()
        ->type_name("NAME");
    return added;
  };
  NotEmpty(add("set", "Read a secret from standard input, and seal it in the store", SetSecret)
               .add_option("--expires-in", flags.duration, "How long it is good for, such as 1h"))
      ->type_name("TIME");
  add("remove", "Remove a secret", RemoveSecret);
}

void AddServe(CLI::App& serve, Flags& flags) {
  serve.add_option("--port", flags.port, "0 is any that is free")
      ->check(CLI::Range(0, 65535))
      ->capture_default_str();
  serve.add_option("--listen", flags.listen, "The address to listen on")
      ->type_name("ADDRESS")
      ->capture_default_str();
  NotEmpty(serve.add_option("--url", flags.url, "Where browsers find it, if it is behind a proxy"));
  serve
      .add_option("--trust-proxy", flags.proxies,
                  "Take X-Forwarded-User, -Roles and -Scope from this address or network")
      ->type_name("ADDRESS")
      ->allow_extra_args(false);
  NotEmpty(serve.add_option("--webhook", flags.webhook,
                            "Announce new requests here, signed with $RUNSDK_WEBHOOK_SECRET"))
      ->type_name("URL");
  serve.add_option("--rate", flags.rate, "The most requests in a second, for each user")
      ->check(CLI::Range(1, 1'000'000))
      ->capture_default_str();
  serve.add_option("--max-body", flags.max_body_bytes, "The most bytes in the body of a request")
      ->check(CLI::Range(1, 64 << 20))
      ->capture_default_str();
  serve
      .add_option("--retention", flags.retention,
                  "How long its own runs are kept once they have ended")
      ->type_name("TIME")
      ->capture_default_str();
  AddFunctions(serve, flags);
  NotEmpty(serve.add_option("--policy", flags.policy, "Judge every call by this policy"))
      ->type_name("FILE");
  serve.add_option("--limit", flags.limits, "Set a limit of its runs, such as cpu_ms=2000")
      ->type_name("NAME=N")
      ->allow_extra_args(false);
}

void AddTokens(Menu& menu, CLI::App& token, Flags& flags) {
  CLI::App& create = menu.Add(token, "create", "Make a token, and print it", CreateToken);
  create.add_option("name", flags.id, "Who acts and decides with it")
      ->required()
      ->type_name("NAME");
  create
      .add_option(
          "--role", flags.roles,
          "runner, approver, viewer or admin; repeat it for more, also for those of a policy")
      ->required()
      ->allow_extra_args(false);
  auto* scope = create.add_option(
      "--scope", flags.scope,
      "The one scope that it sees; by default the empty one, or all for an admin");
  create.add_flag("--all-scopes", flags.all_scopes, "Let it see every scope")->excludes(scope);
  NotEmpty(create.add_option("--expires-in", flags.duration,
                             "How long it is good for; by default 90d, or 1h for a link"))
      ->type_name("TIME");
  create.add_flag("--link", flags.link, "Make a link that signs a browser in once");
  NotEmpty(create.add_option("--url", flags.url,
                             "Where that link leads; by default http://127.0.0.1:8787"));
  menu.Add(token, "list", "List the tokens that are good", ListTokens);
  CLI::App& revoke = menu.Add(token, "revoke", "Revoke a token, or all of one name", RevokeToken);
  revoke.add_option("id", flags.id, "From the list")->required()->type_name("ID|NAME");
  revoke.add_option("--scope", flags.scope, "That of the name, if it has tokens in several");
}

void AddApps(Menu& menu, CLI::App& apps, Flags& flags) {
  const auto add = [&](const char* name, const char* purpose, Handler command) -> CLI::App& {
    CLI::App& added = menu.Add(apps, name, purpose, command);
    NotEmpty(added.add_option("--principal", flags.principal,
                              "Whose app: the name of their token; by default, your user name"));
    added.add_option("--scope", flags.scope, "The scope of their token");
    return added;
  };
  const auto named = [&](CLI::App& command) -> CLI::App& {
    command.add_option("app", flags.app, "Its name")->required()->type_name("NAME");
    return command;
  };
  const auto asking = [&](CLI::App& command) -> CLI::App& {
    command.add_flag("--yes", flags.yes, "Approve what it asks");
    return command;
  };
  const auto at_version = [&](CLI::App& command, const char* otherwise) {
    command.add_option("version", flags.version, otherwise)->type_name("N");
  };
  CLI::App& create =
      asking(named(add("new", "Make an app, and put its files in a folder of that name", NewApp)));
  auto* from =
      create.add_option("--from", flags.from, "Copy the code of this app")->type_name("NAME");
  create.add_option("--owner", flags.owner, "Who has shared that app")->needs(from);
  CLI::App& push =
      asking(add("push", "Make the files of a folder the next version of an app", PushApp));
  push.add_option("folder", flags.file, "By default, this one")->type_name("DIR");
  push.add_option("--name", flags.app, "That of the app; by default, that of the folder");
  push.add_option("-m,--message", flags.reason, "What has changed");
  push.add_flag("--force", flags.force, "Even if the app has got a version that the folder lacks");
  CLI::App& pull = named(add("pull", "Put the files of an app in the folder of its name", PullApp));
  pull.add_flag("--force", flags.force, "Even if the folder has changes that were not pushed");
  at_version(pull, "By default, the live one");
  CLI::App& list = add("list", "List the apps, or the versions and webhooks of one", ListApps);
  list.add_flag("--all", flags.all_owners, "Those of every owner")
      ->excludes(list.add_option("app", flags.app, "Its name")->type_name("NAME"));
  at_version(named(add("diff", "Print what a version changed", DiffApp)),
             "By default, the live one");
  at_version(asking(named(add("rollback", "Make an earlier version live again", RollBackApp))),
             "By default, the one before");
  asking(named(add("remove", "Remove an app, with its versions and its data", RemoveApp)));
}

}  // namespace

void DefineSyntax(CLI::App& app, Flags& flags) {
  app.footer(
      "An id may be cut short after 4 or more digits, as in req_3fa9.\n"
      "Exit status: 0 completed, 1 failed, 2 misuse, 3 paused.");
  app.set_version_flag("--version", RUNSDK_VERSION);
  app.require_subcommand(0, 1);
  Menu menu(flags);
  menu.AddShared(app);

  CLI::App& run = menu.Add(app, "run", "Run a script", Run);
  run.add_option("file", flags.file, "JavaScript or TypeScript; - for standard input")
      ->required()
      ->type_name("FILE");
  AddRunFlags(run, flags);
  CLI::App& server =
      menu.Add(app, "mcp", "Run the scripts of an agent, as an MCP server on stdio", Mcp);
  AddRunFlags(server, flags);
  server.add_flag("--no-dialogs", flags.no_dialogs,
                  "Put no request to the client: a person decides each in a terminal");

  CLI::App& pending =
      menu.Add(app, "pending", "List the requests that wait for a decision", Pending);
  pending.add_option("--scope", flags.scope, "Only those of this scope");
  pending.add_option("--limit", flags.limit, "At most this many");
  pending.add_option("--after", flags.after, "Only those after this one")->type_name("REQUEST");

  menu.AddForRun(app, "show", "Print the latest outcome of a run", Show);
  AddApproval(menu.Add(app, "approve", "Approve requests, and resume their runs", Approve), flags);

  CLI::App& deny = menu.Add(app, "deny", "Deny requests, and resume their runs", Deny);
  AddDecision(deny, flags);
  deny.add_option("--reason", flags.reason, "The script sees this");

  CLI::App& login =
      menu.Add(app, "login", "Log in to an MCP server for a request, and resume", Login);
  login.add_option("request", flags.id, "From `runsdk pending`")->required()->type_name("REQUEST");
  AddBy(login, flags);

  menu.Add(app, "diff", "Print staged changes to files, as a patch for `git apply`", Diff)
      .add_option("id", flags.id, "A request from `runsdk pending`, or its run")
      ->required()
      ->type_name("REQUEST|RUN");
  AddSecrets(menu, menu.Add(app, "secret", "Keep the credentials that fetch adds"), flags);
  AddFleet(menu, app, flags);
  AddAuthority(menu, app, flags);
  AddAudit(menu, menu.Add(app, "audit", "Verify, export and replay what was recorded"), flags);
  AddPolicy(menu, menu.Add(app, "policy", "Explain, test, draft and check policies"), flags);
  CLI::App& types =
      menu.Add(app, "types", "Print TypeScript declarations of what a script can call", Types);
  AddFunctions(types, flags);
  AddAppsFlag(types, flags);
  AddServe(menu.Add(app, "serve", "Serve the inbox, the HTTP API and apps", Serve), flags);
  AddTokens(menu, menu.Add(app, "token", "Say who may use `runsdk serve`"), flags);
  AddApps(menu, menu.Add(app, "app", "Make and change personal apps"), flags);
  menu.Add(app, "doctor", "Show which layers of the sandbox are active here", Doctor);
  menu.Add(app, "version", "Print the version", Version);
  // Main prints the help, because only it has the parser.
  CLI::App& help = *app.add_subcommand("help", "Describe a command, as in `runsdk help audit key`");
  help.add_option("command", flags.topic, "By default, list all the commands")
      ->type_name("COMMAND");
  menu.AddShared(help);
}

}  // namespace runsdk::cli
