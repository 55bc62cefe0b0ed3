"""Refits the linear part of every sensor's model. The gateway runs this as a process of its own:

python -m fieldglass_gateway.refit DATA_DIR GENERAL_MODEL
"""

import sys
from contextlib import closing
from pathlib import Path

from fieldglass.durable import write_durably
from fieldglass.learning.teacher import LIGHT, learn
from fieldglass.models.runner import Runner
from fieldglass_gateway.history_grids import history_grids
from fieldglass_gateway.schooling import LESSONS_FILE
from fieldglass_gateway.store.database import Database

if __name__ == "__main__":
    data_dir, general_lstm = Path(sys.argv[1]), Runner.load(sys.argv[2])
    with closing(Database(data_dir)) as database:
        write_durably(
            data_dir / LESSONS_FILE, learn(history_grids(database, LIGHT), general_lstm, effort=LIGHT).to_bytes()
        )
