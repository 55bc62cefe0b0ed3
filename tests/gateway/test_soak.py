from contextlib import closing

from soaking import Soak


def test_nothing_is_lost_or_doubled_through_every_misfortune(tmp_path):
    with closing(Soak(tmp_path, cameras=4, sensors=200, seed=0)) as soak:
        soak.run(seconds=0, misfortune_s=4, calm_s=4)
        assert soak.verify()["readings"] > 4000
