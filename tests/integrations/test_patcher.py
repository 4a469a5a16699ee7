"""A patched function behaves as the function did."""

import copy
import inspect
import os
import pickle
import sys
import types

import pytest

from whystop.integrations.integration import Integration, Patch, before
from whystop.integrations.patcher import Patcher

SOURCE = """
def function(): return "function"

class Base:
    word = "method"
    def method(self): return self.word
    async def coroutine(self): pass
    @classmethod
    def of_class(cls): return cls.__name__

class Child(Base): pass
"""


@pytest.fixture
def seen():
    return []


@pytest.fixture
def library(monkeypatch, seen):
    module = types.ModuleType("some_library")
    exec(SOURCE, vars(module))
    monkeypatch.setitem(sys.modules, module.__name__, module)
    note = before(lambda *args: seen.append(1))
    names = ("function", "Base.method", "Base.coroutine", "Base.of_class")
    patches = [Patch(module.__name__, name, note) for name in names]
    patches.append(Patch(module.__name__, "Child.method", note, overrides_only=True))
    Patcher().apply(Integration("some", module.__name__, tuple(patches)))
    return module


@pytest.mark.parametrize("clone", [copy.copy, copy.deepcopy, lambda value: pickle.loads(pickle.dumps(value))])
def test_it_can_be_copied_and_sent_to_a_worker(library, seen, clone):
    instance = library.Child()
    instance.word = "own"
    assert clone(library.function)() == "function"
    assert clone(instance.method)() == "own"
    assert clone(library.Base.method)(instance) == "own"
    assert clone(library.Child.of_class)() == "Child"
    assert len(seen) == 4


def test_a_deep_copy_is_bound_to_the_copy(library):
    instance = library.Base()
    twin, method = copy.deepcopy((instance, instance.method))
    assert method.__self__ is twin is not instance


def test_a_built_in_can_be_sent_too(captured):
    assert pickle.loads(pickle.dumps(os._exit)) is os._exit


def test_a_coroutine_function_stays_one(library):
    assert inspect.iscoroutinefunction(library.Base().coroutine)
