"""Radial functions: the weight that one row has at another, given their squared distance."""

import math
from typing import NamedTuple

from rareclass._kernels.compiling import inline_method, inlined
from rareclass._kernels.lanes import (
    Lanes,
    full,
    greater,
    lesser,
    multiply_add,
    shift_exponent,
    square_root,
)

# exp(-36.8) is under half of float64's epsilon: added to 1, it changes nothing.
_NEGLIGIBLE_EXPONENT = 36.8
NEGLIGIBLE, ROUGHLY_NEGLIGIBLE = math.exp(-_NEGLIGIBLE_EXPONENT), 1e-10

# 2 ** r on [-0.5, 0.5], highest power first: a Chebyshev fit, with a relative error under 1e-15.
_COEFFICIENTS = (
    7.070977866508138e-09,
    1.0205905413765595e-07,
    1.3215451633221434e-06,
    1.5252672924850737e-05,
    0.00015403530424776529,
    0.0013333558200794592,
    0.009618129107618665,
    0.05550410866465167,
    0.24022650695910075,
    0.6931471805599462,
    1.0,
)
_ROUNDER = 1.5 * 2.0**52  # adding it leaves the nearest integer in the low bits
# The same for singles, with a relative error under 2e-7.
_ROUGH_COEFFICIENTS = (0.0013266971, 0.00967546, 0.055507425, 0.24022122, 0.69314694, 1.0000001)
_ROUGH_ROUNDER = 1.5 * 2.0**23


class Gaussian(NamedTuple):
    """exp(-(distance / spread) ** 2)."""

    rate: float  # the power of two for each unit of squared distance
    cutoff: float  # the squared distance beyond which the weight is negligible
    ceiling: float  # where it stops falling, short of the slow subnormal numbers

    def weigh(self, squared: Lanes) -> Lanes:
        return _power_of_two(self, squared, _ROUNDER, _COEFFICIENTS)


def gaussian(spread: float) -> Gaussian:
    unit = min(max(float(spread), 1e-150), 1e150) ** 2
    return Gaussian(-math.log2(math.e) / unit, _NEGLIGIBLE_EXPONENT * unit, 600 * unit)


class RoughGaussian(NamedTuple):
    """A `Gaussian` in single precision. It neglects weights under `ROUGHLY_NEGLIGIBLE`."""

    rate: float
    cutoff: float
    ceiling: float

    def weigh(self, squared: Lanes) -> Lanes:
        return _power_of_two(self, squared, _ROUGH_ROUNDER, _ROUGH_COEFFICIENTS)


def rough(exact: Gaussian) -> RoughGaussian:
    unit = exact.cutoff / _NEGLIGIBLE_EXPONENT
    return RoughGaussian(exact.rate, -math.log(ROUGHLY_NEGLIGIBLE) * unit, 60 * unit)


@inlined
def _power_of_two(
    radial: Gaussian | RoughGaussian,
    squared: Lanes,
    rounder: float,
    coefficients: tuple[float, ...],
) -> Lanes:
    squared = lesser(squared, radial.ceiling)
    whole = multiply_add(squared, radial.rate, rounder)
    fraction = multiply_add(squared, radial.rate, rounder - whole)
    power = multiply_add(fraction, coefficients[0], coefficients[1])
    for coefficient in coefficients[2:]:
        power = multiply_add(power, fraction, coefficient)
    return shift_exponent(power, whole)


class ThreeScales(NamedTuple):
    """A Gaussian blended with those of half and a quarter its spread. It is 1 at distance 0."""

    widest: Gaussian
    cutoff: float
    half: float  # the share of each narrower one
    quarter: float

    def weigh(self, squared: Lanes) -> Lanes:
        wide = greater(self.widest.weigh(squared), 1e-18)  # its 16th power must stay normal
        narrower = wide * wide * (wide * wide)
        narrowest = narrower * narrower * (narrower * narrower)
        blend = multiply_add(narrower, self.half, wide * (1 - self.half - self.quarter))
        return multiply_add(narrowest, self.quarter, blend)


class WholePowerLaw(NamedTuple):
    """(1 + distance / spread) ** -power, by multiplication."""

    spread: float
    power: int
    cutoff: float = math.inf

    def weigh(self, squared: Lanes) -> Lanes:
        base = self.spread / (self.spread + square_root(squared))
        result, power = full(1.0), self.power
        while power > 1:
            if power & 1:
                result = result * base
            base, power = base * base, power >> 1
        return result * base


class PowerLaw(NamedTuple):
    """The same for any power, and several times slower."""

    spread: float
    power: float
    cutoff: float = math.inf

    def weigh(self, squared: Lanes) -> Lanes:
        return (self.spread / (self.spread + square_root(squared))) ** self.power


def power_law(spread: float, power: float) -> WholePowerLaw | PowerLaw:
    if power == int(power) and power < 2**31:
        return WholePowerLaw(float(spread), int(power))
    return PowerLaw(float(spread), float(power))


Radial = Gaussian | RoughGaussian | ThreeScales | WholePowerLaw | PowerLaw

inline_method(Gaussian.weigh)
