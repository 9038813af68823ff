"""Drives runs as Temporal workflows. It needs the `temporal` extra. See docs/temporal.md."""

from typing import Any

try:
    from temporalio.client import Client
    from temporalio.worker import Worker
except ImportError as error:
    raise ImportError("runsdk.temporal needs: pip install temporalio") from error

from .._runtime import Runtime
from ._activities import Activities, Prepare, Run
from ._workflow import HEARTBEAT_INTERVAL, RunWorkflow

__all__ = ["Activities", "Run", "RunWorkflow", "worker"]


def worker(
    client: Client,
    runtime: Runtime,
    *,
    task_queue: str,
    prepare: Prepare | None = None,
    **options: Any,
) -> Worker:
    """Makes a Temporal worker for the workflow `runsdk.run`. `options` go to Temporal's Worker."""
    activities = [*Activities(runtime, prepare).all(), *options.pop("activities", ())]
    workflows = [RunWorkflow, *options.pop("workflows", ())]
    # Temporal would hold each heartbeat back until four fifths of its time-out have passed.
    options.setdefault("max_heartbeat_throttle_interval", HEARTBEAT_INTERVAL)
    return Worker(
        client, task_queue=task_queue, workflows=workflows, activities=activities, **options
    )
