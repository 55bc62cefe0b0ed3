"""What a frame may cost, and the search for the quantizer that spends it best."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from fieldglass.codec.frame import CodedFrame
from fieldglass.codec.planes import Planes


@dataclass(frozen=True)
class Draft:
    """One way to send a picture."""

    frame: CodedFrame
    psnr_db: float
    quantizer: int
    decoded: Planes | None = None

    @property
    def byte_count(self) -> int:
        return len(self.frame.to_bytes())


@dataclass(frozen=True)
class Budget:
    """The fewest bytes that reach `psnr_db`, or else the best picture within `max_bytes`."""

    psnr_db: float = math.inf
    max_bytes: float = math.inf
    scale: int | None = None
    """Shrink by exactly this much, where the encoder would otherwise choose."""

    @property
    def is_promise(self) -> bool:
        """Nothing may keep a frame from reaching `psnr_db`."""
        return self.max_bytes == math.inf and self.scale is None

    def fits(self, draft: Draft) -> bool:
        return draft.byte_count <= self.max_bytes

    def reached_by(self, draft: Draft) -> bool:
        return draft.psnr_db >= self.psnr_db

    def best(self, *drafts: Draft) -> Draft:
        return min(
            drafts,
            key=lambda draft: (
                max(draft.byte_count, self.max_bytes),
                -min(draft.psnr_db, self.psnr_db),
                draft.byte_count,
            ),
        )


@dataclass(frozen=True)
class Search:
    """Tries few quantizers, since each try is a whole encoding. A higher quantizer is coarser."""

    finest: int
    coarsest: int
    db_per_step: float
    growth_per_step: float
    """The natural logarithm of the factor by which one finer step adds bytes."""

    def run(self, attempt: Callable[[int], Draft], budget: Budget, first: int, tries: int) -> Draft:
        """Takes more than `tries` only while no draft will do."""
        drafts: list[Draft] = []
        low, high, quantizer = self.finest, self.coarsest, first
        while low <= high:
            quantizer = min(max(quantizer, low), high)
            drafts.append(draft := attempt(quantizer))
            if budget.reached_by(draft) or not budget.fits(draft):
                low = quantizer + 1
            else:
                high = quantizer - 1
            best = budget.best(*drafts)
            will_do = budget.fits(best) and (budget.reached_by(best) or budget.max_bytes < math.inf)
            # Aim to the safe side when the next try is the last.
            caution = 0 if will_do or len(drafts) + 1 < tries else 0.5
            steps = self._steps_coarser(drafts, budget, caution)
            if will_do and (steps == 0 or len(drafts) >= tries):
                break
            quantizer += steps
        return budget.best(*drafts)

    def _steps_coarser(self, drafts: list[Draft], budget: Budget, caution: float) -> int:
        *earlier, here = drafts
        db_per_step, growth = self.db_per_step, self.growth_per_step
        if earlier:
            there = min(earlier, key=lambda draft: abs(draft.quantizer - here.quantizer))
            distance = here.quantizer - there.quantizer
            db_per_step = max((there.psnr_db - here.psnr_db) / distance, db_per_step / 3)
            growth = max(math.log(there.byte_count / here.byte_count) / distance, growth / 3)
        for_quality = (here.psnr_db - budget.psnr_db) / db_per_step - caution
        for_size = (math.log(here.byte_count) - math.log(budget.max_bytes)) / growth + caution
        return max(math.floor(max(for_quality, -self.coarsest)), math.ceil(max(for_size, -self.coarsest)))
