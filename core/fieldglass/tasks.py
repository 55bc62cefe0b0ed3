"""What a camera's frames can be for, besides being looked at."""

from typing import Literal

Task = Literal["masks", "retina"]

FUNDUS_BYTES = 6000
"""Half as much again as a fundus photo needs to stay gradable over our link. docs/performance.md has the curve."""
