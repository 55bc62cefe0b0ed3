"""Steps sensors on by one reading each: judges it if it came, foretells it, and takes it in.

The gateway, `fill` and learning all run these same parts, so a model meets in the field what it was fitted on.
"""

from fieldglass.arrays import Array
from fieldglass.filling.forecaster import Forecaster
from fieldglass.filling.profiles import Beat
from fieldglass.filling.watch import Watch
from fieldglass.models.runner import Runner


class Engine:
    """Sensors are numbered from 0. The watch owes nothing to the forecaster, so `fill` can run it ahead."""

    def __init__(self, general_lstm: Runner, judge: Runner, count: int = 0) -> None:
        self.watch, self.forecaster = Watch(judge, count), Forecaster(general_lstm, count)

    def grow(self, count: int) -> None:
        self.watch.grow(count)
        self.forecaster.grow(count)

    def step(self, who: Array, beat: Beat, times_us: Array, values: Array) -> tuple[Array, Array]:
        """`who` ascends, and `values` has NaN for a missed reading. Returns a STEP for each sensor, and the flags."""
        believed, usual, flags = self.watch.step(who, beat, times_us, values, self.forecaster.lessons)
        return self.forecaster.step(who, beat, times_us, values, believed, usual), flags
