"""Machine code is kept, is never stale, and a broken cache costs only time."""

import errno
import math
import os
import subprocess
import sys
import types
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numba
import pytest

from oobforest.compiled import cache, digests, kernels, machine
from oobforest.compiled.kernels import inline, kernel


def add_one(number: int) -> int:
    return number + 1


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    return tmp_path / "oobforest"


@pytest.fixture
def compiles(monkeypatch):
    """Gains an item for each kernel that is compiled."""
    made, assemble = [], machine.assemble
    monkeypatch.setattr(machine, "assemble", lambda *arguments: made.append(1) or assemble(*arguments))
    return made


@pytest.fixture
def patience(monkeypatch):
    monkeypatch.setattr(kernels, "_waits", [])
    kernels._say_once.cache_clear()
    return lambda seconds: monkeypatch.setattr(kernels, "_PATIENCE", seconds)


def test_a_kernel_is_compiled_on_first_use_and_only_once(folder, compiles):
    compiled = kernel(add_one)
    assert not compiles
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(compiled, range(4))) == [1, 2, 3, 4]
    assert (kernel(add_one)(5), len(compiles)) == (6, 1)


@pytest.mark.parametrize(
    "damage",
    [
        lambda content: b"",
        lambda content: content[:-100],
        lambda content: content[:99].ljust(len(content), b"\0"),
    ],
    ids=["empty", "cut", "zeroed"],
)
def test_a_damaged_file_is_replaced(folder, compiles, damage):
    kernel(add_one)(1)
    (path,) = folder.iterdir()
    path.write_bytes(damage(path.read_bytes()))
    assert (kernel(add_one)(1), kernel(add_one)(2), len(compiles)) == (2, 3, 2)


def test_a_full_disk_is_reported_and_leaves_no_part_of_a_file(folder, monkeypatch, patience, capsys):
    def run_out(path, content):
        path.touch()
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", run_out)
    patience(0)
    assert kernel(add_one)(1) == 2
    assert not list(folder.iterdir())
    assert "could not be saved" in capsys.readouterr().err


def test_the_next_folder_serves_where_one_is_not_writable(tmp_path, monkeypatch, compiles):
    (tmp_path / "file").touch()  # a file in a folder's place stops even root
    monkeypatch.setattr(cache, "_folders", lambda: [tmp_path / "file" / "package", tmp_path / "user"])
    assert (kernel(add_one)(1), kernel(add_one)(2), len(compiles)) == (2, 3, 1)


def test_the_oldest_files_make_room(folder, monkeypatch):
    monkeypatch.setattr(cache, "_MAX_BYTES", 3500)
    folder.mkdir()
    (folder / "other.pyc").write_bytes(bytes(9000))
    for time in range(10):
        cache.write(str(time), bytes(1000))
        os.utime(folder / f"{time}.kernel", (time, time))
    assert sorted(path.stem for path in folder.iterdir()) == ["6", "7", "8", "9", "other"]


@pytest.mark.parametrize(("seconds", "notices"), [(0, 1), (3600, 0)])
def test_only_a_long_wait_is_explained_and_only_once(folder, patience, capsys, seconds, notices):
    def add_two(number: int) -> int:
        return number + 2

    patience(seconds)
    assert (kernel(add_one)(1), kernel(add_two)(1)) == (2, 3)
    assert capsys.readouterr().err.count("compiling") == notices


def test_a_constant_that_changes_in_a_running_program_is_seen_by_later_kernels(folder):
    @inline
    def scaled(number):
        return scale * number

    def top(number: int) -> int:
        return scaled(number)

    scale = 2
    assert kernel(top)(5) == 10
    scale = 3
    assert kernel(top)(5) == 15


PROGRAM = """
import math, sys
from oobforest.compiled import machine
from oobforest.compiled.kernels import inline, kernel

@kernel
def with_c_functions(x: float, n: int) -> float:
    return math.gamma(x) + math.lgamma(x) + math.log2(x) + math.exp(x) + x**x + x**n + x % 2

if "cached" in sys.argv:
    del machine.assemble
print(with_c_functions(2.5, 3))
"""


def test_processes_compile_at_once_and_a_later_one_uses_their_code(tmp_path):
    def run(word):
        environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
        return float(subprocess.check_output([sys.executable, "-c", PROGRAM, word], env=environment))

    with ThreadPoolExecutor(2) as pool:
        answers = [*pool.map(run, ["first", "second"]), run("cached")]
    expected = math.gamma(2.5) + math.lgamma(2.5) + math.log2(2.5) + math.exp(2.5) + 2.5**2.5 + 2.5**3 + 0.5
    assert answers == pytest.approx([expected] * 3)
    assert len(list((tmp_path / "oobforest").iterdir())) == 1


HELPERS = """
import enum
import numpy as np
from oobforest.compiled.buffers import Floats, Ints, prefetch as fetch
from oobforest.compiled.kernels import inline, step
from oobforest.compiled.structs import Struct
from typing import Annotated

LIMIT, TABLE, UNUSED = 10, np.array([1, 2]), 77
Records = Annotated[np.ndarray, np.dtype([("cut", "i8"), ("left", "i4")])]
Kind = enum.IntEnum("Kind", {"PLAIN": 5})

class Inner(Struct):
    values: Floats
    records: Records

class State(Struct):
    inner: Inner

@inline
def deepest(number):
    return number * LIMIT + TABLE[0] + Kind.PLAIN

@step
def middle(state):
    fetch(state.inner.values, 0)
    return deepest(len(state.inner.values))

def for_python():
    return "text"
"""


def digest_with(source):
    helpers = types.ModuleType("helpers")
    exec(source, vars(helpers))

    def top(state: helpers.State) -> int:
        return helpers.middle(state)

    return kernel(top).key()


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("number * LIMIT", "number + LIMIT"),
        ("= 10,", "= 11,"),
        ("= 10,", "= 10.0,"),
        ("[1, 2]", "[3, 2]"),
        ('"PLAIN": 5', '"PLAIN": 6'),
        ("values: Floats", "values: Ints"),
        ("values: Floats", "first: int\n    values: Floats"),
        ('"i4"', '"i8"'),
        ("@inline", "@step"),
        ("prefetch as", "prefetch_far as"),
    ],
)
def test_the_key_changes_with_anything_that_a_kernel_reaches(old, new):
    assert digest_with(HELPERS.replace(old, new)) != digest_with(HELPERS)


@pytest.mark.parametrize(("old", "new"), [("77", "78"), ('"text"', "1"), ("@step", "# A comment.\n@step")])
def test_the_key_changes_with_nothing_else(old, new):
    assert digest_with(HELPERS.replace(old, new)) == digest_with(HELPERS)


@pytest.mark.parametrize(
    ("owner", "name", "value"),
    [
        (digests, "_EXTENSIONS", b""),
        (digests, "_VERSIONS", ()),
        (digests, "processor", tuple),
        (numba.config, "BOUNDSCHECK", 2),
    ],
)
def test_the_key_changes_with_the_compiler(monkeypatch, owner, name, value):
    before = kernel(add_one).key()
    monkeypatch.setattr(owner, name, value)
    assert kernel(add_one).key() != before
