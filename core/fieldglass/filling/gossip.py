"""What neighbours tell each other, so that a disagreement among them is blamed on the right one."""

from typing import NamedTuple

import numpy as np

from fieldglass.arrays import Array, lengthened
from fieldglass.filling.columns import Columns

_FULL_LEANING = 0.25


class News(NamedTuple):
    lead: Array
    repeats: Array
    off_round: Array
    suspicion: Array


class Hearsay(NamedTuple):
    """Each neighbour counts by how much the sensor leans on it."""

    implied_lead: Array
    unheard: Array
    repeats: Array
    off_round: Array
    suspicion: Array
    worst_suspicion: Array


class Gossip:
    """The last sensor is NOBODY."""

    def __init__(self, count: int = 0) -> None:
        self.news, self.times_us = np.zeros((len(News._fields), count + 1), np.float32), np.zeros(count + 1, np.int64)

    def grow(self, count: int) -> None:
        self.news, self.times_us = lengthened(self.news.T, count + 1).T.copy(), lengthened(self.times_us, count + 1)

    def exchange(self, who: Array, time_us: Array, spoke: Array, lesson: Columns, news: News) -> Hearsay:
        self.news[:, who], self.times_us[who] = news, np.where(spoke, time_us, -1)
        neighbours, shares = lesson["neighbours"].T.astype(np.intp), lesson["level_shares"].T
        theirs = News(*self.news.take(neighbours, axis=1))
        is_unheard = self.times_us.take(neighbours) != time_us
        implied_lead = (lesson["level_weights"].T * theirs.lead).sum(axis=0)
        means = [(shares * told).sum(axis=0) for told in (is_unheard, *theirs[1:])]
        worst_suspicion = (np.minimum(shares / _FULL_LEANING, 1) * theirs.suspicion).max(axis=0)
        return Hearsay._make([implied_lead, *means, worst_suspicion])
