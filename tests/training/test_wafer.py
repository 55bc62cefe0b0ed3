import itertools
import json
from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import least_squares
from sklearn.datasets import load_breast_cancer
from sklearn.neural_network import MLPClassifier

from fieldglass.models.runner import Runner
from fieldglass.wafers.films import as_csv, simulate_films
from fieldglass.wafers.grading import WaferGrader
from fieldglass_training.wafer.mlp import Mlp
from fieldglass_training.wafer.optimizers import OPTIMIZERS, fit_with_early_stopping
from support import read_csv, refusal, run, run_json


@pytest.fixture
def noisy_curve():
    rng = np.random.default_rng(0)
    inputs = rng.normal(size=(200, 3))
    return Mlp(inputs, 0.5 + 0.3 * np.tanh(inputs @ (1, -0.5, 0.2)) + rng.normal(0, 0.05, 200), hidden=1)


def test_gradient_and_jacobian_match_finite_differences(noisy_curve):
    mlp = replace(noisy_curve, hidden=4)
    weights = np.random.default_rng(1).normal(size=21)
    nudges = 1e-6 * np.eye(21)
    assert mlp.gradient(weights) == pytest.approx(
        [(mlp.mse(weights + h) - mlp.mse(weights - h)) / 2e-6 for h in nudges], abs=1e-8
    )
    differences = np.array([(mlp.errors(weights + h) - mlp.errors(weights - h)) / 2e-6 for h in nudges])
    assert mlp.jacobian(weights) == pytest.approx(differences.T, abs=1e-8)


@pytest.mark.parametrize("name", OPTIMIZERS)
def test_each_optimizer_finds_scipys_minimum(name, noisy_curve):
    start = noisy_curve.first_weights(np.random.default_rng(2))
    *_, ours = itertools.islice(OPTIMIZERS[name](noisy_curve, start), 1000)
    assert noisy_curve.mse(ours) == pytest.approx(noisy_curve.mse(least_squares(noisy_curve.errors, start).x), rel=1e-3)


@pytest.mark.parametrize("name", OPTIMIZERS)
def test_each_optimizer_matches_scikit_learn_on_breast_cancer(name):
    inputs, targets = load_breast_cancer(return_X_y=True)
    ours, theirs = [], []
    for seed in range(5):
        rng = np.random.default_rng(seed)
        splits = np.split(rng.permutation(len(inputs)), [398, 483])
        scaled = (inputs - inputs[splits[0]].mean(0)) / inputs[splits[0]].std(0)
        training, validation, test = (Mlp(scaled[split], targets[split], 5) for split in splits)
        fit = fit_with_early_stopping(OPTIMIZERS[name], training, validation, training.first_weights(rng))
        ours.append(np.mean((test.outputs(fit.weights) >= 0.5) == test.targets))
        peer = MLPClassifier((5,), "tanh", max_iter=2000, random_state=seed).fit(training.inputs, training.targets)
        theirs.append(peer.score(test.inputs, test.targets))
    assert np.mean(ours) > np.mean(theirs) - 0.02


def test_from_simulated_films_to_a_model_that_knows_its_limits(tmp_path):
    run("wafer", "simulate", "--passes", 4, "--seed", 21, "--out", tmp_path / "four-passes.csv")
    made = run_json("train", "wafer", tmp_path / "four-passes.csv", "--repeats", 2, "--out", tmp_path / "run")
    runs, report = read_csv(tmp_path / "run/runs.csv"), (tmp_path / "run/report.md").read_text()
    assert made["simulated"] and made["test_accuracy"] == 1 and made["format"] == "int8"
    assert len(runs) == 60 and "350 / 75 / 75" in report and "simulated" in report.splitlines()[0]
    assert np.median([float(run["training_mse"]) for run in runs if run["optimizer"] == "levenberg-marquardt"]) < 1e-9

    grader, unseen = WaferGrader(model=Runner.load(made["model"])), simulate_films(100, 4, False, seed=22)
    grades = [grade for grade in map(grader, unseen) if "model_refusal" not in grade]
    assert len(grades) > 97 and all(grade["model_uniform"] == grade["uniform"] for grade in grades)
    film = unseen[0]
    assert grader(replace(film, values=film.values[::-1], positions=film.positions[::-1] / 25.4)) == pytest.approx(
        grader(film)
    )
    for change, words in (
        ({"is_simulated": False}, "simulated films"),
        ({"values": film.values[:25], "positions": None}, "25 points, not 49"),
        ({"positions": film.positions * (1, 0.8)}, "another layout"),
        ({"values": film.values / 100}, "far outside"),
        ({"values": np.r_[film.values[:48], film.mean * 9]}, "far more than"),
    ):
        grade = grader(replace(film, **change))
        assert words in grade["model_refusal"] and "uniform" in grade and "model_uniform" not in grade

    measured = tmp_path / "measured.csv"
    measured.write_bytes(as_csv([film]).replace(b",simulated", b","))
    assert "simulated films" in refusal("wafer", "check", measured, "--model", made["model"])
    trusted = json.loads(
        run("wafer", "check", measured, "--model", made["model"], "--trust-simulated-model", "--json").stdout
    )
    assert trusted["model_simulated"] and trusted["model_uniform"] == film.is_uniform


def test_training_refuses_what_it_cannot_learn_from(tmp_path):
    text = as_csv(simulate_films(40, 3, False, 0))
    for content, words in (
        (text.replace(b"non-uniform", b"maybe"), "has no label"),
        (text.replace(b"non-", b""), "7 non-uniform"),
    ):
        (tmp_path / "maps.csv").write_bytes(content)
        assert words in refusal("train", "wafer", tmp_path / "maps.csv", "--out", tmp_path / "run")
