"""How near the dense kernel comes to the most that the processor can do in float64."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numba
from harness import gaussian, print_header, print_row, seconds
from joblib import cpu_count

from rareclass import mutual_class_potential
from rareclass._kernels.lanes import LANES, full, multiply_add, total

# For each pair: a subtraction, multiplication and addition a feature; then 12 multiply-adds and
# a subtraction for the exponential, and a multiply-add for the sum.
FLOPS_A_FEATURE, FLOPS_A_WEIGHT = 3, 27
_TURNS = 50_000_000


@numba.njit(nogil=True)
def spin(x):
    """Multiply-adds and plain additions that wait for nothing: some processors do both at once."""
    a, b, c, d, e, f = full(x), full(2 * x), full(3 * x), full(4 * x), full(5 * x), full(6 * x)
    for _ in range(_TURNS):
        a, b, c = multiply_add(a, x, x), multiply_add(b, x, x), multiply_add(c, x, x)
        d, e, f = d + x, e + x, f + x
    return total(a + b + c + d + e + f)


def peak_gigaflops():
    with ThreadPoolExecutor(cores := cpu_count()) as pool:
        spin(0.5)
        spent = seconds(lambda: list(pool.map(spin, [0.5] * cores)), 2)
    return cores * _TURNS * LANES * 9 / spent / 1e9


if __name__ == "__main__":
    peak = peak_gigaflops()
    print_header("Features", "Pairs a second", "GFLOPS", f"Share of the peak, {peak:.0f} GFLOPS")
    for width in (3, 10, 50, 500):
        X = gaussian(30_000 if width < 100 else 10_000, width)[0]
        potential = partial(mutual_class_potential, X, X, X[:0], gamma=width**0.5)
        potential()
        pairs = len(X) ** 2 / seconds(potential, 2) / 1e9
        flops = pairs * (FLOPS_A_FEATURE * width + FLOPS_A_WEIGHT)
        print_row(width, f"{pairs:.2g} billion", f"{flops:.0f}", f"{flops / peak:.0%}")
