"""20 cameras, 2,000 sensors and a wafer probe through kills, outages, clock jumps and a full disk.

PYTHONPATH=tests python benchmarks/soak.py [MINUTES [SEED]]
"""

import sys
import tempfile
from contextlib import closing
from pathlib import Path

import numpy as np

from soaking import Soak

if __name__ == "__main__":
    minutes, seed = (*map(int, sys.argv[1:]), *(20, 0)[len(sys.argv) - 1 :])
    with tempfile.TemporaryDirectory() as folder, closing(Soak(Path(folder), 20, 2000, seed)) as soak:
        soak.run(60 * minutes, misfortune_s=15, calm_s=50)
        print("stored once each:", soak.verify(), "through", dict(soak.misfortunes))
        print(soak.memory)
        median_s, worst_s = np.percentile(soak.delays_s, (50, 99))
        print(f"a second's readings are stored in {median_s:.2f} s (median), {worst_s:.2f} s (p99)")
