#pragma once

// Each command throws Error on misuse. docs/cli.md describes them.

#include "cli/flags.h"

namespace runsdk::cli {

ExitStatus Run(const Flags& flags);
ExitStatus Check(const Flags& flags);
ExitStatus Pending(const Flags& flags);
ExitStatus Show(const Flags& flags);
ExitStatus Approve(const Flags& flags);
ExitStatus Deny(const Flags& flags);
ExitStatus Login(const Flags& flags);
ExitStatus Resume(const Flags& flags);
ExitStatus Wait(const Flags& flags);
ExitStatus Fork(const Flags& flags);
ExitStatus Cancel(const Flags& flags);
ExitStatus Types(const Flags& flags);
ExitStatus PreparePackages(const Flags& flags);
ExitStatus Doctor(const Flags& flags);
ExitStatus Version(const Flags& flags);
ExitStatus Mcp(const Flags& flags);
ExitStatus Diff(const Flags& flags);

ExitStatus ListSessions(const Flags& flags);
ExitStatus ShowSession(const Flags& flags);
ExitStatus ResetSession(const Flags& flags);
ExitStatus RemoveSession(const Flags& flags);

ExitStatus SetSecret(const Flags& flags);
ExitStatus RemoveSecret(const Flags& flags);

ExitStatus Serve(const Flags& flags);
ExitStatus CreateToken(const Flags& flags);
ExitStatus ListTokens(const Flags& flags);
ExitStatus RevokeToken(const Flags& flags);

ExitStatus NewApp(const Flags& flags);
ExitStatus PushApp(const Flags& flags);
ExitStatus PullApp(const Flags& flags);
ExitStatus ListApps(const Flags& flags);
ExitStatus DiffApp(const Flags& flags);
ExitStatus RollBackApp(const Flags& flags);
ExitStatus RemoveApp(const Flags& flags);
ExitStatus PrintAppLog(const Flags& flags);
ExitStatus RequestOfApp(const Flags& flags);

ExitStatus Runs(const Flags& flags);
ExitStatus DryRun(const Flags& flags);
ExitStatus Prune(const Flags& flags);
ExitStatus Reseal(const Flags& flags);
ExitStatus Backup(const Flags& flags);
ExitStatus Migrate(const Flags& flags);
ExitStatus Erase(const Flags& flags);

ExitStatus Grants(const Flags& flags);
ExitStatus RevokeGrant(const Flags& flags);
ExitStatus Revoke(const Flags& flags);
ExitStatus Revocations(const Flags& flags);
ExitStatus Restore(const Flags& flags);

ExitStatus VerifyAudit(const Flags& flags);
ExitStatus ExportAudit(const Flags& flags);
ExitStatus ReplayRun(const Flags& flags);
ExitStatus PrintKey(const Flags& flags);
ExitStatus RotateKey(const Flags& flags);

ExitStatus ExplainPolicy(const Flags& flags);
ExitStatus TestPolicy(const Flags& flags);
ExitStatus SuggestPolicy(const Flags& flags);
ExitStatus CheckPolicy(const Flags& flags);

}  // namespace runsdk::cli
