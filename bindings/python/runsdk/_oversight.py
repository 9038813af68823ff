"""The methods of a runtime that are about policy, grants, revocations and receipts."""

import os
from typing import Any

from ._attempt import Attempt
from ._blocking import blocking
from ._encode import encode
from ._explain import Replies, explain
from ._lifecycle import policy_spec
from ._operations import Operations
from ._options import Policy
from ._outcome import build
from ._reports import (
    AuditReport,
    Explanation,
    Grant,
    PolicyCall,
    PolicyCheck,
    PolicyTest,
    ReplayReport,
    Revocation,
)

_Path = str | os.PathLike[str]


def _policy_text(policy: Policy) -> str:
    return encode(policy_spec(policy), "policy")


class Oversight(Operations):
    async def grants(
        self, *, scope: str | None = None, principal: str | None = None
    ) -> list[Grant]:
        """Those that can still be used, oldest first."""
        return await self._call(list[Grant], "grants", scope=scope, principal=principal)

    async def revoke_grant(self, grant_id: str, *, by: str = "", scope: str | None = None) -> Grant:
        return await self._call(Grant, "revokeGrant", encode(grant_id, "id"), by=by, scope=scope)

    async def revoke(
        self,
        *,
        principal: str | None = None,
        scope: str | None = None,
        function: str | None = None,
        everything: bool = False,
        by: str = "",
        reason: str = "",
        force: bool = False,
    ) -> Revocation:
        """The kill switch. It holds from the next call, in every process on the store.

        A function that neither the runtime nor a stored run has is refused without `force`.
        """
        names = {"principal": principal, "scope": scope, "function": function}
        return await self._call(
            Revocation, "revoke", **names, everything=everything, by=by, reason=reason, force=force
        )

    async def revocations(self, *, scope: str | None = None) -> list[Revocation]:
        """Those that hold, oldest first."""
        return await self._call(list[Revocation], "revocations", scope=scope)

    async def restore(
        self, revocation_id: str, *, by: str = "", scope: str | None = None
    ) -> Revocation:
        """Ends a revocation."""
        text = encode(revocation_id, "id")
        return await self._call(Revocation, "restore", text, by=by, scope=scope)

    async def receipts(
        self, *, run_id: str | None = None, after: int = 0, limit: int | None = None
    ) -> list[dict[str, Any]]:
        """In order, with the keys of an export. `after` is the number of the last one seen."""
        query = {"run_id": run_id, "after": after, "limit": limit}
        return await self._call(list[dict[str, Any]], "receipts", **query)

    async def export_receipts(
        self, *, run_id: str | None = None, after: int = 0, limit: int | None = None
    ) -> str:
        """The same as JSON Lines, which can be verified."""
        return await self._call(str, "exportReceipts", run_id=run_id, after=after, limit=limit)

    async def public_key(self) -> str:
        """The key that verifies receipts and authorizations: Ed25519, in hexadecimal."""
        return await self._call(str, "publicKey")

    async def verify_audit(
        self,
        *,
        store: _Path | None = None,
        file: _Path | None = None,
        key: str | None = None,
        head: str | None = None,
    ) -> AuditReport:
        """Checks every receipt of this runtime's store, of another, or of an export."""
        options = {"store": store, "file": file, "key": key, "head": head}
        return await self._call(AuditReport, "verifyAudit", **options)

    async def replay(self, run_id: str, *, scope: str | None = None) -> ReplayReport:
        """Runs a script again against its journal, and compares. It invokes and changes nothing."""
        return await self._call(ReplayReport, "replay", encode(run_id, "run_id"), scope=scope)

    @property
    def policy_hash(self) -> str:
        """What requests and receipts name the present policy by."""
        return str(self._do("policyHash", "null"))

    def explain_policy(self, call: PolicyCall, policy: Policy | None = None) -> Explanation:
        """Why a run would give this call its verdict, under `policy` or else the runtime's."""
        given = f"{encode(call, 'call')},{'null' if policy is None else _policy_text(policy)}"

        def ask(replies: Replies) -> Any:
            return self._do("explainPolicy", f"[{given},{encode(replies, 'replies')}]")

        return build(Explanation, explain(ask, self._lone_attempt))

    def _lone_attempt(self) -> Attempt:
        """An attempt with the runtime's functions, for steps that belong to no run."""
        with self._connection() as link:
            return Attempt(link.bridge, link.threads, self._table.by_name, self._hooks, None, None)

    async def test_policy(self, policy: Policy) -> PolicyTest:
        """Which of the calls in the receipts `policy` would have treated differently."""
        return await self._call(PolicyTest, "testPolicy", _policy_text(policy))

    async def suggest_policy(self, *, min_approvals: int | None = None) -> str:
        """Drafts, in TOML, narrow rules for what people have approved again and again."""
        return await self._call(str, "suggestPolicy", min_approvals=min_approvals)

    async def check_policy(self, policy: Policy, boundary: Policy) -> PolicyCheck:
        """Proves that `policy` is nowhere laxer than `boundary`, or finds where. It needs z3."""
        texts = _policy_text(policy), _policy_text(boundary)
        return await self._call(PolicyCheck, "checkPolicy", *texts)

    grants_sync = blocking(grants)
    revoke_grant_sync = blocking(revoke_grant)
    revoke_sync = blocking(revoke)
    revocations_sync = blocking(revocations)
    restore_sync = blocking(restore)
    receipts_sync = blocking(receipts)
    export_receipts_sync = blocking(export_receipts)
    public_key_sync = blocking(public_key)
    verify_audit_sync = blocking(verify_audit)
    replay_sync = blocking(replay)
    test_policy_sync = blocking(test_policy)
    suggest_policy_sync = blocking(suggest_policy)
    check_policy_sync = blocking(check_policy)
