"""What a camera's frames can be for, besides being looked at."""

from typing import Literal

Task = Literal["masks", "retina"]

FUNDUS_BYTES = 6000
"""What a fundus photo needs over our link to be graded as the original would be. docs/performance.md has the curve."""
