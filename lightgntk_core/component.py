"""The base of methods, evaluators and encoders' recipes: a class whose fields are its options.

Nothing here, and no module that declares a built-in component, imports torch until it computes. So
a spec is checked, and `--help` and the first page are shown, without the seconds that torch takes.
"""

from dataclasses import dataclass
from types import NoneType, UnionType
from typing import Annotated, Any, ClassVar, Literal, Self, Union, get_args, get_origin

from pydantic import BaseModel, ConfigDict
from pydantic.fields import FieldInfo

ALL_LEVELS = ("graph", "node", "edge")
ALL_TARGETS = ("classes", "numbers", "labels")


@dataclass(frozen=True)
class Sizes:
    """The sizes of a run, from which its components estimate their memory.

    Attributes:
        nodes, entries, columns: Of the graph, of its adjacency, and of its features.
        stored: The numbers that the features take as they are held.
        outputs: The width of a model's output.
        train, samples: The samples in the training split, and in all three.
        items, made: The items in the distilled set, and their nodes.
        active: The most nodes in one pass of an encoder.
        width, layers: Of the encoder.
        batching: How many times larger than on the CPU a batch is on the run's device.
    """

    level: str
    nodes: int
    entries: int
    columns: int
    stored: int
    outputs: int
    train: int
    samples: int
    items: int
    made: float
    active: float
    width: int
    layers: int
    batching: int = 1

    @property
    def dense(self) -> int:
        """The numbers that the features take in full."""
        return self.nodes * self.columns


class Component(BaseModel):
    """Each field is an option of `Spec`, a flag and a control in the app, and needs a default.

    Attributes:
        name: What commands, sweeps and stored runs call it.
        about: One line that describes it, for pickers and `--help`.
        levels: The levels that it works at.
        targets: The kinds of `Target` that it works for.
        defaults_at: Defaults that differ from the fields' own, by level.
        uses_encoder: Whether it is given the run's encoder, which is pretrained for it if need be.
    """

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    name: ClassVar[str]
    about: ClassVar[str]
    levels: ClassVar[tuple[str, ...]] = ALL_LEVELS
    targets: ClassVar[tuple[str, ...]] = ("classes",)
    defaults_at: ClassVar[dict[str, dict[str, Any]]] = {}
    uses_encoder: ClassVar[bool] = False

    @classmethod
    def defaults(cls, level: str) -> dict[str, Any]:
        own = {option: field.default for option, field in cls.model_fields.items()}
        return own | cls.defaults_at.get(level, {})

    @classmethod
    def idle(cls, level: str, chosen: dict[str, Any]) -> dict[str, str]:
        """Its options that have no effect beside the `chosen` ones, each with the case in words."""
        return {}

    @classmethod
    def needs_encoder(cls, level: str) -> bool:
        return cls.uses_encoder

    @classmethod
    def configured(cls, level: str, chosen: dict[str, Any]) -> Self:
        """An instance with those of the `chosen` values that are its options."""
        own = {name: chosen[name] for name in cls.model_fields if chosen.get(name) is not None}
        for name, value in own.items():  # A command line gives the 2 of Literal[1, 2] as text.
            choices = value_type(cls.model_fields[name])[1]
            own[name] = {str(choice): choice for choice in choices}.get(str(value), value)
        return cls(**cls.defaults(level) | own)

    @classmethod
    def clashes(cls, other: type["Component"]) -> list[str]:
        """The options that both have, but not from one base class, so that they mean two things."""
        shared = cls.model_fields.keys() & other.model_fields.keys()
        for base in cls.__mro__:
            if issubclass(base, Component) and issubclass(other, base):
                shared -= base.model_fields.keys()
        return sorted(shared)

    def memory(self, sizes: Sizes) -> float:
        """The four-byte numbers in its largest arrays. Zero is right for one that needs little."""
        return 0


def value_type(field: FieldInfo) -> tuple[type, tuple[Any, ...]]:
    """An option's plain type, and its choices if it has a fixed few."""
    kind: Any = field.annotation
    if get_origin(kind) in (Union, UnionType):
        kinds = [each for each in get_args(kind) if each is not NoneType]
        kind = kinds[0] if len(kinds) == 1 else str
    if get_origin(kind) is Annotated:
        kind = get_args(kind)[0]
    return (str, get_args(kind)) if get_origin(kind) is Literal else (kind, ())
