"""LightGBM, imported only when a model is fitted, and set up to give repeatable results."""

import sys
from typing import Any

#: One thread keeps results the same everywhere, and OpenMP cannot hang a forked child.
BINARY_BOOSTER: dict[str, Any] = {
    "objective": "binary",
    "num_threads": 1,
    "force_col_wise": True,  # or LightGBM chooses by timing
    "verbose": -1,
    "min_data_in_bin": 1,
    "feature_pre_filter": False,
    "max_delta_step": 2,  # a leaf of a few rare rows would take a huge Newton step
}


def import_lightgbm() -> Any:
    try:
        import lightgbm
    except (ImportError, OSError) as error:
        is_mac = sys.platform == "darwin" and not isinstance(error, ModuleNotFoundError)
        remedy = "brew install libomp" if is_mac else "pip install lightgbm"
        raise ImportError(
            f"This needs LightGBM, which failed to load ({error}). Run `{remedy}`."
        ) from error
    return lightgbm
