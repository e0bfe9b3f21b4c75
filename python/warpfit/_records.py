"""JSON objects with typed attributes, and answers that can show themselves."""

import copy
import functools
import gc
import json
import typing
import warnings
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Literal, TypeAlias

from . import _native

Outcome: TypeAlias = Literal["fine", "finding", "incomplete"]
Format: TypeAlias = Literal["text", "details", "json", "csv", "markdown", "html"]


class Record(dict[str, Any]):
    """One JSON object. Its keys are attributes too, and a subclass declares their types."""

    def __init_subclass__(cls) -> None:
        # A key such as `copy` comes before the dictionary's method of that name.
        for name in cls.__annotations__.keys() & vars(dict).keys():
            setattr(cls, name, property(functools.partial(Record._attribute, name=name)))

    def _attribute(self, name: str) -> Any:
        # `is_` is the key `is`, and a declared key that the JSON leaves out is None.
        key, declared = name.removesuffix("_"), _declared(type(self))
        if name.startswith("_") or (key not in self and name not in declared):
            raise AttributeError(f"{type(self).__name__} has no attribute {name!r}")
        value, record = self.get(key), declared.get(name)
        self.__dict__[name] = _typed(value, record) if record else value
        return self.__dict__[name]

    if not TYPE_CHECKING:
        __getattr__ = _attribute

    def __dir__(self) -> list[str]:
        return sorted({*super().__dir__(), *_declared(type(self))})

    def __repr__(self) -> str:
        plain = (f"{key}={value!r}" for key, value in self.items() if isinstance(value, str | int | float))
        return f"{type(self).__name__}({', '.join(plain)})"

    def to_dict(self) -> dict[str, Any]:
        """Everything in it, as plain JSON."""
        return copy.deepcopy(dict(self))


@functools.cache
def _declared(record: type) -> dict[str, type[Record] | None]:
    """Its attributes, each with the class of the records in it, if any."""
    return {name: _record_in(hint) for name, hint in typing.get_type_hints(record).items()}


def _record_in(hint: Any) -> type[Record] | None:
    if inner := typing.get_args(hint):
        return None if typing.get_origin(hint) is dict else next(filter(None, map(_record_in, inner)), None)
    return hint if isinstance(hint, type) and issubclass(hint, Record) else None


def _typed(value: Any, record: type[Record]) -> Any:
    if isinstance(value, list):
        return [_typed(item, record) for item in value]
    return record(value) if isinstance(value, dict) else value


def _parsed(text: str) -> Any:
    # JSON has no cycles, and looking for them takes half of the time of a large answer.
    was_collecting = gc.isenabled()
    gc.disable()
    try:
        return json.loads(text)
    finally:
        if was_collecting:
            gc.enable()


@dataclass(frozen=True)
class Rendered:
    """What stands for a native answer in a pickle."""

    formats: dict[str, str]
    came_to: Outcome

    def render(self, format: str) -> str:
        if format not in self.formats:
            raise ValueError(f"`{format}` is none of text, details, json, csv, markdown and html")
        return self.formats[format]

    def outcome(self) -> Outcome:
        return self.came_to


class Report(Record):
    """An answer. It prints as the command's report, and shows in a notebook as HTML."""

    _ROWS: ClassVar[str] = ""

    def __init__(self, answer: _native.Answer, *, only: str | None = None) -> None:
        data = _parsed(answer.render("json"))
        super().__init__(data[only][0] if only and len(data[only]) == 1 else data)
        self._answer: _native.Answer | Rendered = answer
        for warning in answer.warnings():
            warnings.warn(warning, RuntimeWarning, stacklevel=3)

    def __getstate__(self) -> dict[str, Any]:
        formats = {format: self._answer.render(format) for format in (*typing.get_args(Format), "fragment")}
        own = {name: value for name, value in vars(self).items() if name.startswith("_")}
        return own | {"_answer": Rendered(formats, self.outcome)}

    @property
    def outcome(self) -> Outcome:
        """What the command's exit code would say: 0, 1 or 2."""
        return self._answer.outcome()

    def render(self, format: Format = "text") -> str:
        """The report, as the command would write it."""
        return self._answer.render(format)

    def records(self) -> list[dict[str, Any]]:
        """Its rows, for `pandas.DataFrame`."""
        return [dict(row) for row in self.get(self._ROWS, [self])]

    def __repr__(self) -> str:
        return self.render().rstrip()

    def _repr_html_(self) -> str:
        return self._answer.render("fragment")
