"""A new kind of event cannot be ignored by the fold, by `log` or by the docs without a word."""

from typing import Literal, get_args, get_origin

import msgspec
import pytest

from lsptape.replay.explain.summaries import summary
from lsptape.replay.fold.step import HANDLERS
from lsptape.replay.model.events import Event, Input
from tests.support.programs import REPOSITORY

# By type. Any other field takes a word.
PLAIN = {int: 1, list: [], dict: {}}


def example(kind):
    if not (isinstance(kind, type) and issubclass(kind, msgspec.Struct)):
        if get_origin(kind) is Literal:
            return get_args(kind)[0]
        return PLAIN.get(get_origin(kind) or kind, "word")
    return kind(**{f.name: example(f.type) for f in msgspec.structs.fields(kind) if f.required})


def test_the_fold_knows_every_input():
    assert HANDLERS.keys() == set(get_args(Input))


@pytest.mark.parametrize("kind", get_args(Event))
def test_log_and_the_docs_know_every_kind(kind):
    event = example(kind)
    assert summary(event)
    assert f"`{event.kind}`" in (REPOSITORY / "docs/format.md").read_text()
