"""OpenTelemetry spans, if its API is installed. They hold names, ids and codes, and no values."""

import contextlib
from collections.abc import Iterator

try:
    from opentelemetry import trace
except ImportError:
    _tracer = None
else:
    _tracer = trace.get_tracer("runsdk")

Attributes = dict[str, str | int]


@contextlib.contextmanager
def traced(name: str, attributes: Attributes) -> Iterator[Attributes]:
    """Gives the attributes to add to. With `error.type` among them, the span has failed."""
    if _tracer is None:
        yield attributes
        return
    with _tracer.start_as_current_span(
        name, attributes=attributes, record_exception=False, set_status_on_exception=False
    ) as span:
        try:
            yield attributes
        finally:
            span.set_attributes(attributes)
            if "error.type" in attributes:
                span.set_status(trace.StatusCode.ERROR)
