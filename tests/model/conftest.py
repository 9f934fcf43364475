import numpy as np
import pandas as pd
import pytest

from rareclass import RareClassifier

WORDS = ["late", "refund", "thanks", "parcel", "order", "broken", "again", "please", "today"]


def make_orders(n_rows, seed):
    """Each kind of column tells something of the label."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "amount": np.where(rng.random(n_rows) < 0.1, np.nan, rng.lognormal(3, 1, n_rows)),
            "shop": np.char.add("shop", rng.integers(30, size=n_rows).astype(str)),
            "online": rng.random(n_rows) < 0.5,
            "day": np.datetime64("2024-01-01") + rng.integers(90, size=n_rows).astype("m8[D]"),
            "note": [" ".join(rng.choice(WORDS, 5)) for _ in range(n_rows)],
        }
    )
    signs = [
        frame.amount.isna(),
        frame.shop.str.endswith("7"),
        frame.day.dt.day_of_week == 6,
        frame.note.str.contains("refund refund"),
    ]
    is_rare = rng.logistic(size=n_rows) + 4 * sum(signs) > 5.5
    return frame, np.where(is_rare, "fraud", "ok")


@pytest.fixture(scope="session")
def orders():
    return make_orders(1500, 0)


@pytest.fixture(scope="session")
def new_orders():
    return make_orders(9000, 1)


@pytest.fixture(scope="session")
def model(orders):
    return RareClassifier(random_state=0, n_jobs=1).fit(*orders)
