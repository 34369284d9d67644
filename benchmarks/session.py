"""A session of the app with no browser: it speaks Streamlit's protocol over the websocket."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from websockets.sync.client import ClientConnection, connect

PATIENCE = 180


class Session:
    """`elements` holds the kind and the message of each part of the page, as last drawn."""

    def __init__(self, socket: ClientConnection) -> None:
        self.socket, self.page, self.query = socket, "", ""
        self.elements: list[tuple[str, Any]] = []

    def open(self, page: str = "", query: str = "") -> "Session":
        self.page, self.query = page, query
        return self.draw()

    def press(self, label: str) -> "Session":
        """Press the first button with this label."""
        return self.draw({"id": self.control(label).id, "trigger_value": True})

    def slide(self, label: str, value: float) -> "Session":
        return self.draw({"id": self.control(label).id, "double_array_value": {"data": [value]}})

    def control(self, label: str) -> Any:
        return next(each for _, each in self.elements if getattr(each, "label", "") == label)

    def all(self, kind: str) -> list[Any]:
        return [element for each, element in self.elements if each == kind]

    @property
    def text(self) -> str:
        """The page's Markdown, messages and the labels of its progress bars, with no escapes."""
        parts = (getattr(e, name, "") for _, e in self.elements for name in ("body", "text"))
        return "\n".join(filter(None, parts)).replace("\\", "")

    def draw(self, *changed: dict[str, Any]) -> "Session":
        """Run the page's script to its end. An exception on the page is raised here."""
        state: Any = {
            "page_name": self.page,
            "query_string": self.query,
            "widget_states": {"widgets": changed},
        }
        self.socket.send(BackMsg(rerun_script=state).SerializeToString())
        while True:
            message = ForwardMsg.FromString(self.socket.recv(PATIENCE, decode=False))
            match message.WhichOneof("type"):
                case "new_session":
                    self.elements = []
                case "page_info_changed":
                    self.query = message.page_info_changed.query_string
                case "delta" if kind := message.delta.new_element.WhichOneof("type"):
                    self.elements.append((kind, getattr(message.delta.new_element, kind)))
                case "script_finished":
                    if message.script_finished != ForwardMsg.FINISHED_EARLY_FOR_RERUN:
                        break
        if failures := self.all("exception"):
            raise RuntimeError(f"The page failed: {failures[0]}")
        return self


@contextmanager
def session(url: str) -> Iterator[Session]:
    address = f"{url.replace('http', 'ws', 1)}/_stcore/stream"
    with connect(
        address, proxy=None, max_size=None, open_timeout=PATIENCE, ping_interval=None
    ) as socket:
        yield Session(socket)
