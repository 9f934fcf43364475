"""The package where it may write nothing, on a first run, and in spawned processes."""

import multiprocessing
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from plain import blobs

import rareclass

POTENTIAL = "import rareclass; print(rareclass.mutual_class_potential([[0]], [[0]], [[9]], 1))"


def run(code, **variables):
    variables = os.environ | {"RARECLASS_PROGRESS": "1"} | variables
    done = subprocess.run(
        [sys.executable, "-c", code], env=variables, capture_output=True, text=True
    )
    assert done.stdout == "[1.]\n", done.stderr
    return done.stderr


def test_only_the_first_run_says_that_it_is_compiling(tmp_path):
    first, second = (run(POTENTIAL, NUMBA_CACHE_DIR=str(tmp_path)) for _ in range(2))
    assert (first.count("Compiling kernels"), second) == (1, "")


def test_kernels_work_where_no_folder_can_be_written():
    # Numba tries each folder by making a temporary file there. Permissions would not stop root.
    read_only = "import tempfile; tempfile.TemporaryFile = lambda dir: open('', 'w')\n"
    assert "Compiling kernels" in run(read_only + POTENTIAL)


def test_a_users_own_numba_code_may_belong_to_no_module():
    own = "f = {}; exec('def f(): return 1', f); import numba; numba.njit(f['f'])()\n"
    run("import rareclass.features.potential; " + own + POTENTIAL)


def test_disabled_compilation_is_named():
    with pytest.raises(AssertionError, match=r"ImportError: .* Unset NUMBA_DISABLE_JIT"):
        run(POTENTIAL, NUMBA_DISABLE_JIT="1")


def test_a_report_needs_no_home_folder(tmp_path):
    X, y = blobs(width=2)
    pd.DataFrame(X).add_prefix("x").assign(label=y).to_csv(table := tmp_path / "in.csv")
    variables = {
        "HOME": str(table),
        "XDG_CONFIG_HOME": "",
        "XDG_CACHE_HOME": "",
        "MPLCONFIGDIR": "",
    }
    command = ["rareclass", "diagnose", table, "--target=label", f"--report={tmp_path}/out.html"]
    done = subprocess.run(
        [sys.executable, "-m", *command],
        env=os.environ | variables | {"RARECLASS_PROGRESS": "0"},
        capture_output=True,
    )
    assert (done.returncode, done.stderr) == (0, b"")
    assert "<img" in (tmp_path / "out.html").read_text("utf-8")


def test_spawned_workers():
    sampler = rareclass.RadialUndersampler(gamma=1, random_state=0)
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        rows, _ = pool.apply(sampler.fit_resample, blobs())
    np.testing.assert_array_equal(rows, sampler.fit_resample(*blobs())[0])


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_a_full_disk_or_a_closed_pipe_behind_the_output_gives_no_traceback():
    command, options = [sys.executable, "-m", "rareclass", "methods"], {"stderr": subprocess.PIPE}
    with Path("/dev/full").open("w") as full:
        done = subprocess.run(command, stdout=full, **options)
    assert (done.returncode, done.stderr) == (1, b"Error: [Errno 28] No space left on device\n")
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run(command, stdout=writer, **options)
    os.close(writer)
    assert (done.returncode, done.stderr) == (1, b"")
