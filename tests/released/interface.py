"""Describes the public interface, in the form that interface.json keeps."""

import dataclasses
import inspect
from typing import Unpack, get_args, get_origin

from pydantic import BaseModel

PACKAGES = [
    "aiag",
    "aiag.audit",
    "aiag.inspect",
    "aiag.lab",
    "aiag.models",
    "aiag.players",
    "aiag.procedural",
    "aiag.review",
    "aiag.review.seeded",
    "aiag.runs",
    "aiag.runs.calibration",
    "aiag.runs.compare",
    "aiag.tables",
]
SPECIAL_METHODS = ("__call__", "__contains__", "__getitem__", "__iter__", "__len__")


def parameters(function):
    """Such as "a b= *rest; c= **": those by position, then by keyword. Optional ones end in =."""
    by_position, by_keyword = [], []
    for each in inspect.signature(function).parameters.values():
        spelt = each.name + "=" * (each.default is not each.empty)
        if each.kind is each.VAR_KEYWORD and get_origin(each.annotation) is Unpack:
            by_keyword += [f"{key}=" for key in get_args(each.annotation)[0].__annotations__]
        elif each.kind is each.VAR_KEYWORD:
            by_keyword.append("**")
        elif each.kind is each.KEYWORD_ONLY:
            by_keyword.append(spelt)
        elif each.kind is each.VAR_POSITIONAL:
            by_position.append("*")
        else:
            by_position.append(spelt + "/" * (each.kind is each.POSITIONAL_ONLY))
    return f"{' '.join(by_position)}; {' '.join(by_keyword)}".strip()


def takes_the_same_calls(released, now):
    """Parameters may be added, if they are optional and move no other."""

    def names(spelt):
        return [each.replace("=", "") for each in spelt.split()]

    def required(spelt):
        return {each for each in spelt.replace(";", " ").split() if not set(each) & set("=*")}

    positional, keywords = map(names, released.split(";"))
    positional_now, keywords_now = map(names, now.split(";"))
    return (
        positional_now[: len(positional)] == positional
        and ("**" in keywords_now or set(keywords) <= {*positional_now, *keywords_now})
        and required(now) <= required(released)
    )


def fields(kind):
    if issubclass(kind, BaseModel):
        return [*kind.model_fields, *kind.model_computed_fields]
    if dataclasses.is_dataclass(kind):
        return [each.name for each in dataclasses.fields(kind) if not each.name.startswith("_")]
    return []


def describe(thing):
    if inspect.isfunction(thing):
        return {"call": parameters(thing)}
    if not inspect.isclass(thing):
        return {}
    own = {name for kind in thing.__mro__ if "aiag" in kind.__module__ for name in vars(kind)}
    public = sorted(name for name in own if name[0] != "_" or name in SPECIAL_METHODS)
    methods = [name for name in public if inspect.isroutine(getattr(thing, name))]
    attributes = {*fields(thing), *public} - {*methods, "model_config"}
    described = {
        "attributes": " ".join(sorted(attributes)),
        "methods": {name: parameters(getattr(thing, name)) for name in methods},
    }
    # A record's parameters are its fields, and a `typing.Protocol` cannot be made.
    has_constructor = "__init__" in own and not getattr(thing, "_is_protocol", False)
    if has_constructor and not issubclass(thing, BaseModel):
        described["call"] = parameters(thing)
    return described
