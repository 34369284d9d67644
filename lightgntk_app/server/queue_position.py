"""A queued run's place in the queue that all sessions share."""

import streamlit as st

from lightgntk_app.server import services
from lightgntk_core.workspace.runs import Run


def place(run: Run) -> str:
    """In words. Each device has a queue of its own."""
    waiting = _waiting()
    if run not in waiting:
        return "queued"
    queue = [other for other in waiting if waiting[other] == waiting[run]]
    return f"number {queue.index(run) + 1:,} of {len(queue):,} in the queue"


def changed() -> None:
    _waiting.clear()


@st.cache_resource(ttl=0.5, show_spinner=False)
def _waiting() -> dict[Run, str]:
    """Each run's device. All the sessions that poll share one reading."""
    queue_of = services.workers().queue_of
    return {run: queue_of(run.record["spec"].get("device", "auto")) for run in Run.waiting()}
