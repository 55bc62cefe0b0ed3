"""A gateway's resident memory over time, apart from that of the learner, which comes and goes."""

from collections import defaultdict
from contextlib import suppress

import numpy as np
import psutil


class MemoryLog:
    def __init__(self):
        self._own_mb, self._learner_mb = defaultdict(list), []

    def sample(self, pid):
        gateway, learner_mb = psutil.Process(pid), 0
        with suppress(psutil.NoSuchProcess):
            learner_mb = sum(child.memory_info().rss for child in gateway.children()) / 1e6
        self._own_mb[pid].append(gateway.memory_info().rss / 1e6)
        self._learner_mb.append(learner_mb)

    def __str__(self):
        """A restart would hide a leak, so the longest-lived process is also given by itself."""
        everyone, longest = np.concatenate([*self._own_mb.values()]), max(self._own_mb.values(), key=len)
        return (
            f"MB by quarter: the gateway, median {_quarters(everyone, np.median)} and peak {_quarters(everyone, max)}; "
            f"the longest-lived of its {len(self._own_mb)} processes, median {_quarters(longest, np.median)}; "
            f"the learner, peak {_quarters(self._learner_mb, max)}"
        )


def _quarters(samples, summary):
    return [round(summary(quarter)) for quarter in np.array_split(samples, 4)]
