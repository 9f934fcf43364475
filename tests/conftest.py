import json
import subprocess
import sys
import time
from contextlib import ExitStack

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import HealthCheck, Phase, settings

settings.register_profile(
    "quick",
    derandomize=True,
    deadline=None,
    max_examples=40,
    database=None,
    phases=[Phase.explicit, Phase.generate],  # Shrinking a failure can take many minutes.
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("quick")


@pytest.fixture
def mixed():
    """A pandas frame with every kind of column and some missing cells, and its labels."""
    rng, n = np.random.default_rng(0), 240

    def with_gaps(values, dtype):
        return pd.Series(values, dtype=dtype).mask(rng.random(n) < 0.1)

    frame = pd.DataFrame(
        {
            "amount": with_gaps(rng.lognormal(3, 1, n), "float64"),
            "score": rng.normal(size=n).astype("float32"),
            "huge": 2**60 + rng.integers(50, size=n),
            "visits": with_gaps(rng.integers(9, size=n), "Int16"),
            "online": rng.random(n) < 0.4,
            "checked": with_gaps(rng.random(n) < 0.5, "boolean"),
            "plan": with_gaps(rng.choice(["basic", "plus", "pro"], n), "category"),
            "city": with_gaps(rng.choice(["Oslo", "Lima", "Pune", "Cork"], n), "string"),
            "opened": with_gaps(
                np.datetime64("2024-01-01", "us") + rng.integers(700, size=n).astype("m8[D]"), None
            ),
        }
    )
    return frame, pd.Series(np.where(np.arange(n) % 8 == 0, "fraud", "ok"), name="outcome")


@pytest.fixture(params=["pandas", "polars"])
def convert(request):
    """Turns a pandas frame or series into the library under test."""
    return pl.from_pandas if request.param == "polars" else lambda data: data


@pytest.fixture
def dask(tmp_path):
    """Yields the scheduler's address and the workers' processes."""
    from distributed import Client

    with ExitStack() as stack:

        def start(*arguments):
            command = [sys.executable, "-m", "dask", *arguments, "--host", "127.0.0.1"]
            command += ["--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
            process = stack.enter_context(subprocess.Popen(command, cwd=tmp_path))
            stack.callback(process.kill)
            return process

        file = tmp_path / "scheduler.json"
        scheduler = start("scheduler", "--port", "0", "--scheduler-file", file)
        while not (file.exists() and file.read_text().endswith("}")):
            assert scheduler.poll() is None
            time.sleep(0.05)
        address = json.loads(file.read_text())["address"]
        workers = [start("worker", address, "--nthreads", "1", "--no-nanny") for _ in range(2)]
        with Client(address) as client:
            client.wait_for_workers(2, timeout=120)
        yield address, workers
