"""Choose the run that a page shows. The URL holds the choice."""

from collections.abc import Sequence
from typing import NoReturn

import streamlit as st

from lightgntk_app.server import services
from lightgntk_app.shared import actions, address, comparison, controls, panels
from lightgntk_core.pipeline.spec import Spec
from lightgntk_core.workspace.runs import ACTIVE, Run


def run(
    runs: Sequence[Run],
    key: str = "run",
    label: str = "Run",
    help: str = "Any stored run, from the app or the command line. Type to search.",
) -> Run:
    """The one in the URL, else the one last seen on any page, else the first."""
    by_id, linked = {each.id: each for each in runs}, address.get(key)
    if linked and linked not in by_id and key == "run":
        st.toast("The run in this link is gone, or has nothing for this page. This is another.")
    seen = _seen(key, runs[0])
    wanted = (linked, st.session_state.get(seen), runs[0].id)
    name = st.session_state[seen] = next(name for name in wanted if name in by_id)
    address.put(**{key: name})
    controls.select(
        label,
        key,
        by_id,
        format_func=lambda id: panels.summary(by_id[id]),
        help=help,
        resets=() if key in address.OF_A_RUN else address.OF_A_RUN,
    )
    return by_id[name]


def launched(name: str) -> None:
    """Show this launch on the Launch page, and its own run wherever a run is next picked.

    The user's earlier launches stay in the URL while they are under way.
    """
    runs = comparison.by_launch(Run.all())
    active = {run.record["launch"] for run in runs if comparison.state(run) in ACTIVE} - {name}
    address.put(launch=[*(each for each in address.get_all("launch") if each in active), name])
    for run in [run for run in runs if run.record["launch"] == name][:1]:
        st.session_state[_seen("run", run)] = run.id


def _seen(key: str, run: Run) -> str:
    return f"seen-{key}-{run.kind}"


def seed(run: Run) -> int:
    first, count = (run.record["spec"][name] for name in ("seed", "seeds"))
    about = "Each seed has its own backbone and its own distilled set."
    return controls.select("Seed", "of_seed", range(first, first + count), help=about)


def distilled_runs() -> list[Run]:
    """The finished runs that made a small set. If there are none, the page offers one and ends."""
    runs = comparison.by_launch(Run.all())
    found = [r for r in runs if r.record["spec"]["method"] != "whole" and comparison.done(r)]
    if not found:
        offer_example("This page shows a distilled set, and there is none yet.", runs)
    return found


def offer_example(message: str, runs: Sequence[Run] = ()) -> NoReturn:
    spec = Spec(dataset="chembl", level="graph")
    offer(
        f"{message} Distil the built-in molecules, which takes a few seconds.",
        "Run the example",
        [spec, *spec.baselines()],
        runs,
    )


def offer(message: str, label: str, specs: list[Spec], runs: Sequence[Run]) -> NoReturn:
    """End the page with an empty state, and a button that launches what would fill it."""
    st.info(message)
    shown = comparison.statuses([run for run in runs if comparison.state(run) in ACTIVE])
    panels.follow(shown)
    st.button(
        label,
        type="primary",
        on_click=actions.launch,
        args=(specs,),
        disabled=bool(shown) or services.read_only(),
        help=f"Queues {', '.join(spec.method for spec in specs)}. The page then fills in.",
    )
    if services.read_only():
        st.caption("This app is read-only, but the Spectrum page needs no run.")
        st.page_link(services.page("spectrum"), label="Open Spectrum", help="The teaching page.")
    services.workers()
    st.stop()
