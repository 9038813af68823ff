#include "cli/syntax.h"

#include "cli/commands.h"

namespace runsdk::cli {
namespace {

// `usage` is the option's name, and optionally what the help calls its value, as in "--read DIR".
template <class Field>
CLI::Option* AddOption(CLI::App& command, const std::string& usage, Field& field,
                       const char* purpose) {
  const size_t space = usage.find(' ');
  CLI::Option* option = nullptr;
  if constexpr (std::is_same_v<Field, std::optional<std::string>>) {
    // CLI11 would leave the field unset for "" or "{}", and a filter that is unset selects
    // everything.
    const CLI::callback_t keep = [&field](const CLI::results_t& typed) {
      field = typed.at(0);
      return true;
    };
    option = command.add_option(usage.substr(0, space), keep, purpose)->type_name("TEXT");
  } else {
    option = command.add_option(usage.substr(0, space), field, purpose);
  }
  if (space != std::string::npos) option->type_name(usage.substr(space + 1));
  // A repeatable flag takes one value each time, so that it cannot swallow the operands after it.
  return option->nonpositional() ? option->allow_extra_args(false) : option;
}

// Adds a positional argument that must be given.
template <class Field>
void AddOperand(CLI::App& command, const std::string& usage, Field& field, const char* purpose) {
  AddOption(command, usage, field, purpose)->required();
}

// An empty name, as from a variable that is not set, must not stand for none.
CLI::Option* NotEmpty(CLI::Option* option) {
  return option->check([](const std::string& text) { return text.empty() ? "it is empty" : ""; });
}

void AddPackagesFrom(CLI::App& command, Flags& flags) {
  NotEmpty(AddOption(command, "--packages-from DIR", flags.packages_from,
                     "The project that has the packages; by default, the current folder"));
}

void AddFunctions(CLI::App& command, Flags& flags) {
  AddOption(command, "--read DIR", flags.read,
            "Let the script list, find and read the files in this folder");
  auto* write = AddOption(command, "--write DIR", flags.write,
                          "Let the script write and remove files in this folder, with approval");
  command
      .add_flag("--stage", flags.stage, "Stage the writes, and ask once at the end, with a diff")
      ->needs(write);
  AddOption(command, "--http URL_PREFIX", flags.http,
            "Let the script fetch URLs with this prefix; methods other than GET and HEAD ask");
  command.add_flag("--kv", flags.kv, "Give the script key-value storage for its scope");
  NotEmpty(AddOption(
      command, "--config FILE", flags.config,
      "Give the script the functions of a runsdk.toml, or the MCP servers of an editor's JSON"));
  AddOption(command, "--package NAME", flags.packages, "Let the script import this npm package");
  AddPackagesFrom(command, flags);
}

void AddBy(CLI::App& command, Flags& flags) {
  AddOption(command, "--by", flags.by, "Who decides; by default, your user name");
}

void AddAppsFlag(CLI::App& command, Flags& flags) {
  command.add_flag("--apps", flags.apps,
                   "Let the script read and change the apps of its principal");
}

void AddRunFlags(CLI::App& run, Flags& flags) {
  AddOption(run, "--input JSON", flags.input, "The script's `input`");
  AddFunctions(run, flags);
  AddAppsFlag(run, flags);
  NotEmpty(AddOption(run, "--policy FILE", flags.policy,
                     "Judge every call by this policy, which alone then says what asks"));
  run.add_flag("--preview", flags.preview,
               "Only record the writes at first, and ask once for that plan");
  NotEmpty(AddOption(run, "--principal", flags.principal, "Who acts; by default, your user name"));
  AddOption(run, "--role", flags.roles, "A role of the principal");
  AddOption(run, "--scope", flags.scope, "The tenant");
  AddOption(run, "--label", flags.labels, "A label that the run has from the start");
  AddOption(run, "--limit NAME=N", flags.limits, "Set a limit, such as cpu_ms=2000");
  AddOption(run, "--time-zone", flags.time_zone, "The script's time zone")->capture_default_str();
  AddOption(run, "--locale", flags.locale, "The script's locale")->capture_default_str();
}

CLI::Option* AddSessionFlag(CLI::App& command, Flags& flags, const char* purpose) {
  return NotEmpty(AddOption(command, "--session NAME", flags.session, purpose));
}

CLI::Option* AddOnRepeat(CLI::App& command, Flags& flags) {
  return AddOption(command, "--on-repeat", flags.on_repeat,
                   "What to do about a write that a failed script of the session already made")
      ->check(CLI::IsMember({"refuse", "reuse", "repeat"}))
      ->capture_default_str();
}

void AddCheck(CLI::App& check, Flags& flags) {
  AddOperand(check, "file FILE", flags.file, "JavaScript or TypeScript; - for standard input");
  AddFunctions(check, flags);
  AddAppsFlag(check, flags);
  CLI::Option* session =
      AddSessionFlag(check, flags, "Let the script use the variables of this session");
  NotEmpty(AddOption(check, "--application", flags.application,
                     "The application of the session; by default, that of `runsdk run`"))
      ->needs(session);
  NotEmpty(AddOption(check, "--principal", flags.principal,
                     "Whose session; by default, your user name"));
  AddOption(check, "--scope", flags.scope, "The scope of the session");
}

void AddDecision(CLI::App& command, Flags& flags) {
  AddOperand(command, "requests REQUEST", flags.requests,
             "Ids from `runsdk pending`, whole or cut short");
  AddBy(command, flags);
  AddOption(command, "--role", flags.roles, "A role of the one who decides");
  AddOption(command, "--policy FILE", flags.policy,
            "Look up their roles in this policy; by default, the one given to `runsdk run`");
}

void AddApproval(CLI::App& approve, Flags& flags) {
  AddDecision(approve, flags);
  AddOption(approve, "--action", flags.action, "For a request that is not an approval")
      ->check(CLI::IsMember({"approve", "authenticated", "answer", "retry", "succeeded"}));
  AddOption(approve, "--value JSON", flags.value,
            "The answer, or the result of a call that succeeded");
  NotEmpty(
      AddOption(approve, "--args JSON", flags.args, "The list of all arguments, to use instead"));
  auto* grant = AddOption(approve, "--grant N", flags.grant,
                          "Also grant this many more calls of the function");
  AddOption(
      approve, "--grant-args JSON", flags.grant_args,
      "Bounds on the granted calls' arguments, as in a policy; by default, the same arguments")
      ->needs(grant);
  AddOption(approve, "--grant-for TIME", flags.grant_for, "How long the grant lasts, such as 1h")
      ->needs(grant);
  AddOption(approve, "--grant-per", flags.grant_per,
            "Whose calls the grant covers; by default, this run's")
      ->check(CLI::IsMember({"run", "principal"}))
      ->needs(grant);
}

// Adds commands. Parsing stores the command that was typed in the flags.
class Menu {
 public:
  explicit Menu(Flags& flags) : flags_(flags) {}

  void AddShared(CLI::App& command) {
    NotEmpty(AddOption(command, "--store FILE|URL", flags_.store,
                       "Where runs are kept; by default $RUNSDK_STORE, or $XDG_STATE_HOME/runsdk"));
    NotEmpty(AddOption(command, "--keys FILE", flags_.keys,
                       "The store's keys, newest first; by default $RUNSDK_KEYS_FILE"));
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
    AddOperand(added, "run RUN", flags_.run_id, "The id of the run");
    return added;
  }

 private:
  Flags& flags_;
};

void AddFleet(Menu& menu, CLI::App& app, Flags& flags) {
  CLI::App& resume = menu.Add(app, "resume", "Go on with a run: after a timer, or a crash", Resume);
  NotEmpty(AddOption(resume, "run RUN", flags.run_id, "The id of the run"));
  resume.add_flag("--dry-run", flags.dry_run,
                  "Only tell whether it would replay; without RUN, for all that have not ended");
  CLI::App& wait =
      menu.AddForRun(app, "wait", "Wait for a run to end, resuming it when it is due", Wait);
  NotEmpty(AddOption(wait, "--timeout TIME", flags.duration,
                     "Stop waiting after this long, such as 10m"));
  menu.AddForRun(app, "cancel", "End a run for good", Cancel);
  CLI::App& fork =
      menu.AddForRun(app, "fork", "Make a new run from a pause, to try another decision", Fork);
  AddOption(fork, "--pause N", flags.pause,
            "Which pause, from 1; by default, the one that it is in");

  CLI::App& runs = menu.Add(app, "runs", "List runs, oldest first", Runs);
  AddOption(runs, "--state", flags.state, "Only runs in this state")
      ->check(CLI::IsMember({"running", "paused", "set_aside", "completed", "failed"}));
  AddOption(runs, "--application", flags.application, "Only runs of this application");
  AddOption(runs, "--scope", flags.scope, "Only runs of this scope");
  NotEmpty(AddOption(runs, "--principal", flags.principal, "Only runs of this principal"));
  AddOption(runs, "--limit", flags.limit, "At most this many");
  AddOption(runs, "--after RUN", flags.after, "Only runs after this run");
}

void AddSessions(Menu& menu, CLI::App& sessions, Flags& flags) {
  const auto add_application = [&](CLI::App& command) {
    NotEmpty(AddOption(command, "--application", flags.application,
                       "Such as runsdk-mcp or runsdk-serve; by default, that of `runsdk run`"));
  };
  add_application(sessions);
  AddOption(sessions, "--scope", flags.scope, "Only sessions of this scope");
  AddOption(sessions, "--principal", flags.principal, "Only sessions of this principal");
  AddOption(sessions, "--limit", flags.limit, "At most this many");
  AddOption(sessions, "--after ID", flags.after, "Only sessions after the one with this whole id");
  const auto add = [&](const char* name, const char* purpose, Handler command) {
    CLI::App& added = menu.Add(sessions, name, purpose, command);
    NotEmpty(AddOption(added, "name NAME", flags.session, "The session's name"))->required();
    add_application(added);
    AddOption(added, "--scope", flags.scope, "The scope of the session");
    AddOption(added, "--principal", flags.principal,
              "Whose session; by default, your user name; '' is no principal");
  };
  add("show", "Print a session's variables, labels and remembered writes", ShowSession);
  add("reset", "Drop a session's variables, and keep its labels and remembered writes",
      ResetSession);
  add("remove", "Remove a session, with its labels and remembered writes", RemoveSession);
}

void AddUpkeep(Menu& menu, CLI::App& app, Flags& flags) {
  CLI::App& prune =
      menu.Add(app, "prune", "Remove runs that have ended, and other old data", Prune);
  NotEmpty(AddOption(prune, "--older-than TIME", flags.duration,
                     "Remove the runs that ended this long ago, such as 30d"));
  NotEmpty(AddOption(prune, "--receipts-older-than TIME", flags.receipts_age,
                     "Blank the details of the receipts that are this old"));
  NotEmpty(
      AddOption(prune, "--totals-older-than TIME", flags.totals_age,
                "Remove the totals of budgets that are this old, unless a budget counts them"));
  NotEmpty(AddOption(prune, "--application", flags.application, "Only runs of this application"));
  AddOption(prune, "--scope", flags.scope, "Only data of this scope; '' is the default scope");
  NotEmpty(AddOption(prune, "--principal", flags.principal, "Only data of this principal"));

  CLI::App& erase = menu.Add(
      app, "erase", "Remove for good all that is stored of a scope, a principal or a run", Erase);
  CLI::Option* scope = NotEmpty(AddOption(erase, "--scope", flags.scope, "The tenant"));
  erase
      .add_flag_callback(
          "--default-scope", [&flags] { flags.scope = ""; },
          "The scope of the runs that were started without one")
      ->excludes(scope);
  NotEmpty(AddOption(erase, "--principal", flags.principal, "Only this principal of the scope"));
  NotEmpty(AddOption(erase, "--run RUN", flags.run_id, "Only this run of the scope"));
  NotEmpty(AddOption(erase, "--by NAME", flags.by, "Who asked for the erasure, for its receipt"))
      ->required();
  erase.add_flag("--yes", flags.yes, "Do not ask first");

  CLI::App& backup = menu.Add(app, "backup", "Copy a SQLite store while it is in use", Backup);
  NotEmpty(AddOption(backup, "file FILE", flags.file, "The copy, which must not exist yet"))
      ->required();
  menu.Add(app, "migrate", "Update a store that an older release made", Migrate);
  menu.Add(app, "reseal", "Seal all with the first of the keys, so that the others can go", Reseal);
}

void AddAuthority(Menu& menu, CLI::App& app, Flags& flags) {
  const auto add_id = [&](CLI::App& command) {
    AddOperand(command, "id ID", flags.id, "The id, as the list shows it");
    AddBy(command, flags);
  };
  CLI::App& grants = menu.Add(app, "grants", "List the grants that can still be used", Grants);
  AddOption(grants, "--scope", flags.scope, "Only grants of this scope");
  AddOption(grants, "--principal", flags.principal, "Only grants of this principal");
  add_id(menu.Add(grants, "revoke", "Revoke a grant", RevokeGrant));

  CLI::App& revoke =
      menu.Add(app, "revoke", "The kill switch: deny calls from now on, in every process", Revoke);
  NotEmpty(AddOption(revoke, "--principal", flags.principal, "Deny the calls of this principal"));
  NotEmpty(AddOption(revoke, "--scope", flags.scope, "Deny the calls of this scope"));
  NotEmpty(AddOption(revoke, "--function", flags.function,
                     "Deny the calls to this function, namespace or pattern"));
  revoke.add_flag("--everything", flags.everything, "Deny all calls");
  revoke.add_flag("--force", flags.force, "Revoke a function even if no stored run has it");
  AddOption(revoke, "--reason", flags.reason, "For the receipt");
  AddBy(revoke, flags);
  CLI::App& revocations = menu.Add(app, "revocations", "List what is revoked", Revocations);
  AddOption(revocations, "--scope", flags.scope, "Only revocations that apply to this scope");
  add_id(menu.Add(app, "restore", "End a revocation", Restore));
}

void AddAudit(Menu& menu, CLI::App& audit, Flags& flags) {
  CLI::App& verify =
      menu.Add(audit, "verify", "Check the signature and the place of every receipt", VerifyAudit);
  NotEmpty(AddOption(verify, "file FILE", flags.file,
                     "An export, in place of the store; - for standard input"));
  NotEmpty(AddOption(verify, "--key HEX|FILE", flags.key,
                     "The public key that you trust; by default, the store's"));
  NotEmpty(
      AddOption(verify, "--head HEAD|FILE", flags.head, "The head that an earlier check printed"));
  CLI::App& lines = menu.Add(audit, "export", "Print the receipts as JSON Lines", ExportAudit);
  NotEmpty(AddOption(lines, "--run RUN", flags.run_id, "Only receipts of this run"));
  AddOption(lines, "--after N", flags.after_receipt, "Only receipts after this number");
  menu.AddForRun(audit, "replay", "Run a script again with no effects, and compare", ReplayRun);
  menu.Add(audit, "key", "Print the public key", PrintKey);
  menu.Add(audit, "rotate-key", "Sign with a new key from now on, and print its public key",
           RotateKey);
}

void AddPolicy(Menu& menu, CLI::App& policy, Flags& flags) {
  const auto add = [&](const char* name, const char* purpose, Handler command) -> CLI::App& {
    CLI::App& added = menu.Add(policy, name, purpose, command);
    AddOperand(added, "policy FILE", flags.policy, "A TOML file");
    return added;
  };
  CLI::App& explain = add("explain", "Say why a call gets its verdict", ExplainPolicy);
  AddOperand(explain, "function", flags.function, "As in payments.refund");
  AddOption(explain, "arguments JSON", flags.args, R"(By their names, as in {"amount": 250})");
  AddOption(explain, "--effect", flags.effect, "The function's effect; by default write")
      ->check(CLI::IsMember({"read", "write", "destructive"}));
  AddOption(explain, "--principal", flags.principal, "Who acts");
  AddOption(explain, "--role", flags.roles, "A role of the principal");
  AddOption(explain, "--scope", flags.scope, "The tenant");
  AddOption(explain, "--label", flags.labels, "A label that the run has");
  add("test", "Show the recorded calls that a policy would treat differently", TestPolicy);
  CLI::App& suggest =
      menu.Add(policy, "suggest", "Draft rules from repeated approvals", SuggestPolicy);
  AddOption(suggest, "--min", flags.min_approvals, "The least number of approvals for a rule")
      ->capture_default_str();
  CLI::App& check = add("check", "Check a policy's file", CheckPolicy);
  NotEmpty(AddOption(
      check, "--within BOUNDARY", flags.boundary,
      "Also prove, with z3, that the policy allows nothing that this other policy does not"));
}

void AddSecrets(Menu& menu, CLI::App& secret, Flags& flags) {
  const auto add = [&](const char* name, const char* purpose, Handler command) -> CLI::App& {
    CLI::App& added = menu.Add(secret, name, purpose, command);
    AddOperand(added, "name NAME", flags.id, "As in the `secret` of a credential");
    return added;
  };
  CLI::App& set =
      add("set", "Read a secret from standard input, and seal it in the store", SetSecret);
  NotEmpty(
      AddOption(set, "--expires-in TIME", flags.duration, "How long it is good for, such as 1h"));
  auto* scope = AddOption(set, "--scope", flags.scope,
                          "The scope that owns it, for `runsdk erase`; '' is the default scope");
  NotEmpty(
      AddOption(set, "--principal", flags.principal, "The principal of that scope who owns it"))
      ->needs(scope);
  add("remove", "Remove a secret", RemoveSecret);
}

void AddServe(CLI::App& serve, Flags& flags) {
  AddOption(serve, "--port", flags.port, "0 is any that is free")
      ->check(CLI::Range(0, 65535))
      ->capture_default_str();
  AddOption(serve, "--listen ADDRESS", flags.listen, "The address to listen on")
      ->capture_default_str();
  NotEmpty(AddOption(serve, "--url", flags.url, "Where browsers find it, if it is behind a proxy"));
  NotEmpty(AddOption(serve, "--app-domain NAME", flags.app_domain,
                     "Give each app an origin under this wildcard name, or `none`"));
  AddOption(serve, "--trust-proxy ADDRESS", flags.proxies,
            "Take X-Forwarded-User, -Roles and -Scope from this address or network");
  NotEmpty(AddOption(serve, "--webhook URL", flags.webhook,
                     "Post new and closed requests here, signed with $RUNSDK_WEBHOOK_SECRET"));
  AddOption(serve, "--rate", flags.rate, "The most requests in a second, for each user")
      ->check(CLI::Range(1, 1'000'000))
      ->capture_default_str();
  AddOption(serve, "--max-body", flags.max_body_bytes, "The most bytes in the body of a request")
      ->check(CLI::Range(1, 64 << 20))
      ->capture_default_str();
  AddOption(serve, "--retention TIME", flags.retention,
            "How long its own runs are kept once they have ended")
      ->capture_default_str();
  AddFunctions(serve, flags);
  NotEmpty(AddOption(serve, "--policy FILE", flags.policy, "Judge every call by this policy"));
  AddOption(serve, "--limit NAME=N", flags.limits, "Set a limit of its runs, such as cpu_ms=2000");
}

void AddTokens(Menu& menu, CLI::App& token, Flags& flags) {
  CLI::App& create = menu.Add(token, "create", "Make a token, and print it", CreateToken);
  AddOperand(create, "name NAME", flags.id, "Who acts and decides with it");
  AddOption(create, "--role", flags.roles,
            "mcp (only for /mcp), runner, approver, viewer, admin, or a role of the policy; repeat "
            "the flag for more")
      ->required();
  auto* scope =
      AddOption(create, "--scope", flags.scope,
                "The one scope that it sees; by default the empty one, or all for an admin");
  create.add_flag("--all-scopes", flags.all_scopes, "Let the token see every scope")
      ->excludes(scope);
  NotEmpty(AddOption(create, "--expires-in TIME", flags.duration,
                     "How long it is good for; by default 90d, or 1h for a link"));
  create.add_flag("--link", flags.link, "Make a link that signs a browser in once");
  auto* url = AddOption(create, "--url", flags.url,
                        "Where that link leads; by default, to the server that runs on the store");
  NotEmpty(url);
  AddOption(create, "--port", flags.link_port, "Lead the link to this port of 127.0.0.1")
      ->check(CLI::Range(1, 65535))
      ->excludes(url);
  menu.Add(token, "list", "List the tokens that are good", ListTokens);
  CLI::App& revoke = menu.Add(token, "revoke", "Revoke a token, or all of one name", RevokeToken);
  AddOperand(revoke, "id ID|NAME", flags.id, "A token's id or name, from `runsdk token list`");
  AddOption(revoke, "--scope", flags.scope,
            "The scope of the name, if the name has tokens in several");
  revoke.add_flag("--release-name", flags.release_name,
                  "Let another account of the sign-in provider take the name");
}

void AddApps(Menu& menu, CLI::App& apps, Flags& flags) {
  const auto add = [&](const char* name, const char* purpose, Handler command) -> CLI::App& {
    CLI::App& added = menu.Add(apps, name, purpose, command);
    NotEmpty(AddOption(
        added, "--principal", flags.principal,
        "Whose app: the name of their token; by default, the folder's owner or your user name"));
    AddOption(added, "--scope", flags.scope, "The scope of their token");
    return added;
  };
  const auto named = [&](CLI::App& command) -> CLI::App& {
    AddOperand(command, "app NAME", flags.app, "The app's name");
    return command;
  };
  const auto asking = [&](CLI::App& command) -> CLI::App& {
    command.add_flag("--yes", flags.yes, "Approve what it asks");
    return command;
  };
  const auto at_version = [&](CLI::App& command, const char* otherwise) {
    AddOption(command, "version N", flags.version, otherwise);
  };
  CLI::App& create =
      asking(named(add("new", "Make an app, and put its files in a folder of that name", NewApp)));
  auto* from = AddOption(create, "--from NAME", flags.from, "Copy the code of this app");
  AddOption(create, "--owner", flags.owner, "Who has shared that app")->needs(from);
  CLI::App& push =
      asking(add("push", "Make the files of a folder the next version of an app", PushApp));
  AddOption(push, "folder DIR", flags.file, "The app's folder; by default, the current folder");
  AddOption(push, "--name", flags.app, "The app's name; by default, the folder's name");
  AddOption(push, "-m,--message", flags.reason, "What has changed");
  push.add_flag("--force", flags.force, "Even if the app has got a version that the folder lacks");
  CLI::App& pull = named(add("pull", "Put the files of an app in the folder of its name", PullApp));
  pull.add_flag("--force", flags.force, "Even if the folder has changes that were not pushed");
  at_version(pull, "By default, the live one");
  CLI::App& list = add("list", "List the apps, or the versions and webhooks of one", ListApps);
  auto* one = AddOption(list, "app NAME", flags.app, "The app's name");
  auto* all =
      list.add_flag("--all", flags.all_owners, "List the apps of every owner")->excludes(one);
  list.add_flag("--shared", flags.shared_apps, "List the apps that others have shared, to copy")
      ->excludes(one, all);
  at_version(named(add("diff", "Print what a version changed", DiffApp)),
             "By default, the live one");
  at_version(asking(named(add("rollback", "Make an earlier version live again", RollBackApp))),
             "By default, one further back each time");
  asking(named(add("remove", "Remove an app, with its versions and its data", RemoveApp)));
  CLI::App& logs = named(add("logs", "Print an app's recent errors and output", PrintAppLog));
  logs.add_flag("--errors", flags.only_errors, "Only the errors");
  AddOption(logs, "--limit N", flags.limit, "Only the last N entries; by default, 100")
      ->check(CLI::PositiveNumber);
  CLI::App& request = named(add("request", "Send an app a test request", RequestOfApp));
  AddOperand(request, "path PATH", flags.request_path,
             "/api/..., /schedules/NAME or /webhooks/NAME");
  AddOption(request, "-X,--method", flags.method, "By default GET, or POST if there is a body");
  AddOption(request, "-H,--header HEADER", flags.headers, "A header, as 'NAME: VALUE'");
  AddOption(request, "-d,--body TEXT", flags.body, "The request's body");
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
  AddOperand(run, "file FILE", flags.file, "JavaScript or TypeScript; - for standard input");
  AddRunFlags(run, flags);
  CLI::Option* session =
      AddSessionFlag(run, flags, "Share variables with the other scripts of this session");
  AddOnRepeat(run, flags)->needs(session);
  run.add_flag_callback(
      "--check", [&flags] { flags.check = true; },
      "Check the script first, and run none of it if it has a problem");
  AddCheck(menu.Add(app, "check", "Find a script's mistakes without running it", Check), flags);
  CLI::App& server =
      menu.Add(app, "mcp", "Run the scripts of an agent, as an MCP server on stdio", Mcp);
  AddRunFlags(server, flags);
  AddSessionFlag(server, flags, "Use this session, so that variables and labels survive a restart");
  AddOnRepeat(server, flags);
  CLI::Option* check = server.add_flag_callback(
      "--check", [&flags] { flags.check = true; }, "Check each script first, which is the default");
  server
      .add_flag_callback(
          "--no-check", [&flags] { flags.check = false; },
          "Check a script only if the agent asks for that")
      ->excludes(check);
  server.add_flag("--no-dialogs", flags.no_dialogs,
                  "Put no request to the client: a person decides each in a terminal");

  CLI::App& pending =
      menu.Add(app, "pending", "List the requests that wait for a decision", Pending);
  AddOption(pending, "--scope", flags.scope, "Only requests of this scope");
  AddOption(pending, "--limit", flags.limit, "At most this many");
  AddOption(pending, "--after REQUEST", flags.after, "Only requests after this request");

  menu.AddForRun(app, "show", "Print the latest outcome of a run", Show);
  AddApproval(menu.Add(app, "approve", "Approve requests, and resume their runs", Approve), flags);

  CLI::App& deny = menu.Add(app, "deny", "Deny requests, and resume their runs", Deny);
  AddDecision(deny, flags);
  AddOption(deny, "--reason", flags.reason, "The script sees this");

  CLI::App& login =
      menu.Add(app, "login", "Log in to an MCP server for a request, and resume", Login);
  AddOperand(login, "request REQUEST", flags.id, "From `runsdk pending`");
  AddBy(login, flags);

  CLI::App& diff =
      menu.Add(app, "diff", "Print staged changes to files, as a patch for `git apply`", Diff);
  AddOperand(diff, "id REQUEST|RUN", flags.id, "A request from `runsdk pending`, or its run");
  AddSecrets(menu, menu.Add(app, "secret", "Keep the credentials that fetch adds"), flags);
  AddFleet(menu, app, flags);
  AddSessions(menu, menu.Add(app, "sessions", "List sessions", ListSessions), flags);
  AddUpkeep(menu, app, flags);
  AddAuthority(menu, app, flags);
  AddAudit(menu, menu.Add(app, "audit", "Verify, export and replay what was recorded"), flags);
  AddPolicy(menu, menu.Add(app, "policy", "Explain, test, draft and check policies"), flags);
  CLI::App& types =
      menu.Add(app, "types", "Print TypeScript declarations of what a script can call", Types);
  AddFunctions(types, flags);
  AddAppsFlag(types, flags);
  CLI::App& packages = menu.Add(
      app, "packages", "Prepare npm packages, for where there is no node_modules", PreparePackages);
  AddOperand(packages, "names NAME", flags.packages, "Installed packages, such as lodash");
  AddPackagesFrom(packages, flags);
  AddServe(menu.Add(app, "serve", "Serve the inbox, the HTTP API and apps", Serve), flags);
  AddTokens(menu, menu.Add(app, "token", "Say who may use `runsdk serve`"), flags);
  AddApps(menu, menu.Add(app, "app", "Make and change personal apps"), flags);
  menu.Add(app, "doctor", "Show which layers of the sandbox are active here", Doctor);
  menu.Add(app, "version", "Print the version", Version);
  // Main prints the help, because only it has the parser.
  CLI::App& help = *app.add_subcommand("help", "Describe a command, as in `runsdk help audit key`");
  AddOption(help, "command COMMAND", flags.topic, "By default, list all the commands");
  menu.AddShared(help);
}

}  // namespace runsdk::cli
