"""The cache of machine code survives a bad day, and structs refuse what would crash a step."""

import errno
import inspect
import logging
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from llvmlite import binding as llvm

from symbvm import samplers
from symbvm.samplers.compiler import jit
from symbvm.samplers.compiler.marks import step
from symbvm.samplers.compiler.structs import Indices, Matrix, Struct
from symbvm.samplers.compiler.translation import compile_step
from symbvm.samplers.kernels.mixture import draw_labels


class Table(Struct):
    values: Matrix
    rows: Indices
    total: float = 0.0


@step
def add_up(table: Table, other: Table) -> int:
    for row in table.rows[1 : table.rows.size]:
        other.total += table.values[row, 1] + table.values[row][0]
    return len(table.values)


@pytest.fixture
def compiles(tmp_path, monkeypatch, caplog):
    """Runs a step as a fresh process would, with a cache of its own. Says if it was compiled."""
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    caplog.set_level(logging.INFO, jit.LOG.name)
    engines = []

    def run():
        caplog.clear()
        engines.append(jit._engine.__wrapped__())
        with monkeypatch.context() as patch:
            patch.setattr(jit, "_engine", lambda: engines[-1])
            patch.setattr(jit, "_load", jit._load.__wrapped__)
            function = jit.callable_from_python.__wrapped__(add_up)
        table = Table(values=np.arange(6.0).reshape(3, 2), rows=np.array([1, 2, 0], np.uint32))
        assert (function(table.address, table.address), table.total) == (3, 10)
        return bool(caplog.records)

    return run


DAMAGE = {
    "empty": lambda code: b"",
    "cut short": lambda code: code[: len(code) // 2],
    "one bit changed": lambda code: code[:100] + bytes([code[100] ^ 1]) + code[101:],
    "zeros": lambda code: bytes(len(code)),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_file_is_compiled_again_and_mended(damage, compiles, tmp_path):
    assert [compiles(), compiles()] == [True, False]
    [file] = tmp_path.rglob("*.code")
    file.write_bytes(DAMAGE[damage](file.read_bytes()))
    assert [compiles(), compiles()] == [True, False]


def test_a_disk_that_fills_up_stops_nothing(compiles, monkeypatch):
    write = Path.write_bytes

    def write_half(path, data):
        write(path, data[: len(data) // 2])
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(Path, "write_bytes", write_half)
        assert [compiles(), compiles()] == [True, True]
    assert [compiles(), compiles()] == [True, False]


def test_the_users_cache_serves_where_the_package_is_read_only(compiles, monkeypatch, tmp_path):
    (tmp_path / "__pycache__").touch()  # a file in the folder's place stops the superuser too
    monkeypatch.delenv("NUMBA_CACHE_DIR")
    monkeypatch.setattr(jit, "_PACKAGE", tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "__pycache__"))
    assert [compiles(), compiles()] == [True, True]
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "home"))
    assert [compiles(), compiles()] == [True, False]


def test_editing_a_callee_in_another_file_refreshes_the_cache(compiles, monkeypatch, tmp_path):
    (tmp_path / "kernels").mkdir()
    for source in ("value = 1", "value = 2"):
        (tmp_path / "kernels/callee.py").write_text(source)
        monkeypatch.setattr(jit, "_SOURCES", jit._digest_sources(tmp_path))
        assert [compiles(), compiles()] == [True, False]


def test_processors_and_versions_that_share_a_cache_keep_their_own_code(compiles, monkeypatch):
    assert compiles()
    for owner, name, value in [
        (jit, "_processor", lambda: (llvm.get_process_triple(), "generic", "")),
        (jit.llvmlite, "__version__", "0"),
        (np, "__version__", "0"),
    ]:
        with monkeypatch.context() as patch:
            patch.setattr(owner, name, value)
            assert [compiles(), compiles()] == [True, False]
    assert not compiles()


def test_a_file_of_another_name_is_not_loaded(compiles, monkeypatch, tmp_path):
    compiles()
    [file] = tmp_path.rglob("*.code")
    monkeypatch.setattr(jit, "_SOURCES", b"")
    file.rename(file.with_name(f"add_up_{jit._digest(add_up)}.code"))
    assert [compiles(), compiles()] == [True, False]


@pytest.mark.parametrize(
    "triple",
    ["aarch64-unknown-linux-gnu", "arm64-apple-darwin", "x86_64-pc-windows-msvc-elf"],
)
def test_the_vector_code_compiles_for_other_systems(triple):
    """An instruction that a target lacks would abort the process."""
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    try:
        machine = jit.target_machine(triple, "generic", "")
    except RuntimeError:
        pytest.skip("this build of LLVM lacks the target")
    assert b"numpy_standard_uniform_fill" in compile_step(draw_labels, "entry", machine)


def some_draws():
    design = samplers.Design(np.arange(20.0) ** 2, np.ones((20, 1)))
    return samplers.sample(design, "normal", seed=1).coefficients.sum().hex()


def test_fresh_and_cached_code_give_the_same_draws_and_only_fresh_code_needs_numba(
    tmp_path, monkeypatch
):
    expected = some_draws()
    script = "import sys, numpy as np\nfrom symbvm import samplers\n"
    script += f"{inspect.getsource(some_draws)}print(some_draws(), 'numba' in sys.modules)"
    # All steps but one are copied, as compiling each again would show no more.
    (tmp_path / "symbvm").mkdir()
    for folder in jit._cache_folders():
        for file in folder.glob("*.code"):
            if not file.name.startswith("draw_atoms"):
                shutil.copy(file, tmp_path / "symbvm")
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    monkeypatch.setenv("NUMBA_DISABLE_JIT", "1")  # as users set it to measure their coverage
    for compiled in (True, False):
        found = subprocess.check_output([sys.executable, "-c", script], text=True)
        assert found.split() == [expected, str(compiled)]


@pytest.mark.parametrize("values", [np.ones(4), np.ones((2, 2), "f4"), np.ones((2, 3)).T])
def test_a_struct_refuses_an_array_of_another_layout(values):
    with pytest.raises(TypeError, match="values must be a contiguous"):
        Table(values=values, rows=np.zeros(1, np.uint32))
