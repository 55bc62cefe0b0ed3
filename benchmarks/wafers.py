"""`fieldglass train wafer` on 500 simulated films, for both recipes and several draws."""

import csv
import json
import subprocess
import tempfile
import time
from pathlib import Path
from statistics import fmean, median

SEEDS = (41, 42, 43)


def trained(folder: Path, *options: str) -> tuple[dict[str, float], list[dict[str, str]]]:
    subprocess.run(["fieldglass", "wafer", "simulate", "--out", folder / "films.csv", *options], check=True)
    command = ["fieldglass", "train", "wafer", folder / "films.csv", "--out", folder, "--json"]
    started = time.perf_counter()
    result = json.loads(subprocess.run(command, check=True, capture_output=True).stdout)
    with (folder / "runs.csv").open() as runs:
        return result | {"seconds": time.perf_counter() - started}, list(csv.DictReader(runs))


if __name__ == "__main__":
    for kind, options in (("well separated", []), ("borderline", ["--borderline"])):
        with tempfile.TemporaryDirectory() as scratch:
            outcomes = [
                trained(Path(scratch), "--passes", passes, "--seed", str(seed), *options)
                for passes in "34"
                for seed in SEEDS
            ]
        results, runs = [result for result, _ in outcomes], [run for _, runs in outcomes for run in runs]
        means = {
            name: round(fmean(result[name] for result in results), 3)
            for name in ("test_accuracy", "spec_limit_accuracy", "seconds")
        }
        print(kind, means, [result["format"] for result in results])
        for optimizer in dict.fromkeys(run["optimizer"] for run in runs):
            mses, epochs, accuracies = (
                [float(run[name]) for run in runs if run["optimizer"] == optimizer]
                for name in ("training_mse", "epochs", "accuracy")
            )
            print(f"  {optimizer}: MSE median {median(mses):.1e}, worst {max(mses):.1e};", end=" ")
            print(f"{median(epochs):.0f} epochs; accuracy {fmean(accuracies):.3f}", flush=True)
