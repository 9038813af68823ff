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
        """Lists the grants that can still be used, oldest first."""
        return await self._call(list[Grant], "grants", scope=scope, principal=principal)

    async def revoke_grant(self, grant_id: str, *, by: str = "", scope: str | None = None) -> Grant:
        """Withdraws a grant. `by` is recorded in the receipt."""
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
        """Denies every matching call from the next one on, in every process that uses the store.

        A `function` that matches no function of the runtime or of a stored run needs `force`.
        """
        names = {"principal": principal, "scope": scope, "function": function}
        return await self._call(
            Revocation, "revoke", **names, everything=everything, by=by, reason=reason, force=force
        )

    async def revocations(self, *, scope: str | None = None) -> list[Revocation]:
        """Lists the revocations that are in force, oldest first."""
        return await self._call(list[Revocation], "revocations", scope=scope)

    async def restore(
        self, revocation_id: str, *, by: str = "", scope: str | None = None
    ) -> Revocation:
        """Lifts a revocation."""
        text = encode(revocation_id, "id")
        return await self._call(Revocation, "restore", text, by=by, scope=scope)

    async def receipts(
        self, *, run_id: str | None = None, after: int = 0, limit: int | None = None
    ) -> list[dict[str, Any]]:
        """Lists receipts in order, as dicts with the same keys as an export.

        For the next page, set `after` to the number of the last receipt.
        """
        query = {"run_id": run_id, "after": after, "limit": limit}
        return await self._call(list[dict[str, Any]], "receipts", **query)

    async def export_receipts(
        self, *, run_id: str | None = None, after: int = 0, limit: int | None = None
    ) -> str:
        """Returns receipts as JSON Lines, which `verify_audit` can check without the store."""
        return await self._call(str, "exportReceipts", run_id=run_id, after=after, limit=limit)

    async def public_key(self) -> str:
        """Returns the Ed25519 key, in hexadecimal, that verifies receipts and authorizations."""
        return await self._call(str, "publicKey")

    async def rotate_signing_key(self) -> str:
        """Replaces the key that signs receipts and authorizations, and returns the new public key.

        Every process on the store then signs with the new key. Old receipts still verify.
        """
        return await self._call(str, "rotateSigningKey")

    async def verify_audit(
        self,
        *,
        store: _Path | None = None,
        file: _Path | None = None,
        key: str | None = None,
        head: str | None = None,
    ) -> AuditReport:
        """Checks every receipt in this runtime's store, in another `store`, or in an exported
        `file`.
        """
        options = {"store": store, "file": file, "key": key, "head": head}
        return await self._call(AuditReport, "verifyAudit", **options)

    async def replay(self, run_id: str, *, scope: str | None = None) -> ReplayReport:
        """Runs a script again and compares what it does with its journal.

        No host function is called and nothing changes.
        """
        return await self._call(ReplayReport, "replay", encode(run_id, "run_id"), scope=scope)

    @property
    def policy_hash(self) -> str:
        """The hash by which requests and receipts identify the current policy."""
        return str(self._do("policyHash", "null"))

    def explain_policy(self, call: PolicyCall, policy: Policy | None = None) -> Explanation:
        """Explains the verdict that a call would get under `policy`, by default the runtime's."""
        given = f"{encode(call, 'call')},{'null' if policy is None else _policy_text(policy)}"

        def ask(replies: Replies) -> Any:
            return self._do("explainPolicy", f"[{given},{encode(replies, 'replies')}]")

        return build(Explanation, explain(ask, self._lone_attempt))

    def _lone_attempt(self) -> Attempt:
        """An attempt with the runtime's functions, for steps that belong to no run."""
        with self._connection() as link:
            return Attempt(
                link.bridge,
                link.threads,
                link.iterators,
                self._table.by_name,
                self._hooks,
                None,
                None,
            )

    async def test_policy(self, policy: Policy) -> PolicyTest:
        """Lists the calls in the receipts that `policy` would have treated differently."""
        return await self._call(PolicyTest, "testPolicy", _policy_text(policy))

    async def suggest_policy(self, *, min_approvals: int | None = None) -> str:
        """Drafts narrow rules, in TOML, for calls that people have approved repeatedly."""
        return await self._call(str, "suggestPolicy", min_approvals=min_approvals)

    async def check_policy(self, policy: Policy, boundary: Policy) -> PolicyCheck:
        """Proves that `policy` is never more permissive than `boundary`, or finds where it is.

        It needs z3.
        """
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
    rotate_signing_key_sync = blocking(rotate_signing_key)
    verify_audit_sync = blocking(verify_audit)
    replay_sync = blocking(replay)
    test_policy_sync = blocking(test_policy)
    suggest_policy_sync = blocking(suggest_policy)
    check_policy_sync = blocking(check_policy)
