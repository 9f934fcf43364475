"""Write a synthetic table of insurance claims, about 3% of them fraud. No row is real."""

import argparse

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


def make_later_claims(n_rows=2000):
    """The next year's claims."""
    claims = make_claims(n_rows, seed=1)
    return claims.assign(
        claim_id=claims["claim_id"].str.replace("C", "N"),
        filed=claims["filed"] + pd.DateOffset(years=1),
    )


def make_new_claims(n_rows=200):
    """Later claims whose outcome is not known yet."""
    return make_later_claims(n_rows).drop(columns="outcome")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", help="the CSV file to write")
    parser.add_argument("rows", nargs="?", type=int, default=5000)
    parser.add_argument("--new", help="also write 200 later claims, with no outcome, to this file")
    parser.add_argument(
        "--later", help="also write 2,000 later claims, with outcomes, to this file"
    )
    options = parser.parse_args()
    make_claims(options.rows).to_csv(options.output, index=False, float_format="%.2f")
    if options.new:
        make_new_claims().to_csv(options.new, index=False, float_format="%.2f")
    if options.later:
        make_later_claims().to_csv(options.later, index=False, float_format="%.2f")
