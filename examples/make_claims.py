"""Write a synthetic table of insurance claims, about 3% of them fraud. No row is real.

Usage: python examples/make_claims.py OUTPUT.csv [ROWS]
"""

import sys

import numpy as np
import pandas as pd


def make_claims(n_rows=5000, seed=0):
    rng = np.random.default_rng(seed)
    fraud = rng.random(n_rows) < 0.03

    def choose(options, usual, in_fraud):
        return np.where(
            fraud, rng.choice(options, n_rows, p=in_fraud), rng.choice(options, n_rows, p=usual)
        )

    def with_gaps(values, share):
        return pd.Series(values).mask(rng.random(n_rows) < share)

    claim_type = choose(
        ["collision", "theft", "glass", "weather"], [0.5, 0.1, 0.25, 0.15], [0.45, 0.4, 0.05, 0.1]
    )
    typical_amount = np.select([claim_type == "glass", claim_type == "theft"], [5.8, 8.2], 7.5)
    return pd.DataFrame(
        {
            "claim_id": [f"C-{number:06d}" for number in range(1, n_rows + 1)],
            "filed": np.datetime64("2025-01-01") + np.sort(rng.integers(365, size=n_rows)),
            "branch": rng.choice(["007", "012", "045", "101", "230"], n_rows),
            "claim_type": claim_type,
            "amount": rng.lognormal(typical_amount + 0.5 * fraud, 0.6).round(2),
            "driver_age": with_gaps(18 + rng.gamma(4, 6.5 - 2 * fraud).astype(int), 0.04).astype(
                "Int64"
            ),
            "policy_months": 1 + rng.exponential(np.where(fraud, 14, 48)).astype(int),
            "earlier_claims": rng.poisson(0.4 + 0.7 * fraud),
            "police_report": choose(["yes", "no"], [0.55, 0.45], [0.25, 0.75]),
            "channel": with_gaps(
                choose(["app", "phone", "broker"], [0.4, 0.35, 0.25], [0.6, 0.3, 0.1]), 0.02
            ),
            "currency": "EUR",
            "outcome": np.where(fraud, "fraud", "ok"),
        }
    )


if __name__ == "__main__":
    claims = make_claims(*map(int, sys.argv[2:3]))
    claims.to_csv(sys.argv[1], index=False, float_format="%.2f")
