"""Prints the tables of docs/statistics.md: python -m benchmarks.verdicts [PART...]"""

import argparse
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd

from benchmarks.verdicts import real
from benchmarks.verdicts.simulated import FIVE_ARMS, NOISES, TWO_ARMS, WITH_SWEEP, Simulation
from benchmarks.verdicts.studies import task_tests
from debias_impact.analysis.intervals import intervals, variances_of
from debias_impact.analysis.metrics import METRICS
from debias_impact.analysis.power import MOST_SEEDS, seeds_needed
from debias_impact.evaluation.cells import Cell
from debias_impact.evaluation.contrasts import Contrast
from debias_impact.report.render.tabular import markdown_table

SEEDS = (2, 3, 5)
DESIGNS = {
    "2 arms, 1 task": (TWO_ARMS, 1),
    "5 arms, 3 tasks": (FIVE_ARMS, 3),
    "7 arms with a sweep, 3 tasks": (WITH_SWEEP, 3),
}
SIMULATED_METRICS = ("accuracy", "f1", "macro_f1", "matthews", "pearson")


def show(title: str, shares: dict[tuple[str, int], float]) -> None:
    table = pd.Series(shares).unstack(sort=False).map("{:.1%}".format)
    table = table.rename(columns="{} seeds".format).rename_axis(title).reset_index()
    print(markdown_table(table), flush=True)


def share_with_a_finding(studies: Iterable[pd.DataFrame]) -> float:
    return np.mean([tests["finding"].any() for tests in studies])


def null_studies(effort: float) -> None:
    shares = {}
    for (name, (arms, tasks)), seeds in product(DESIGNS.items(), SEEDS):
        random, studies = np.random.default_rng(seeds), []
        for noise in list(NOISES.values()) * round(75 * effort):
            simulation = Simulation(noise, 4_000, seeds, arms)
            planned = [simulation.planned_task(f"t{number}") for number in range(tasks)]
            cells = [cell for task in planned for cell in simulation.task_cells(random, task.name)]
            studies.append(task_tests(planned, cells))
        shares[f"Simulated: {name}", seeds] = share_with_a_finding(studies)
    show("Null studies with any false finding", shares)


def real_studies(effort: float) -> None:
    runs, findings, alarms, found = real.RealRuns(), {}, {}, {}
    for seeds in SEEDS:
        count = round(300 * effort)
        nulls = {
            "Neighbouring rates": map(runs.task_tests, real.neighbours(seeds, count)),
            "Shuffled": map(runs.task_tests, real.neighbours(seeds, count // 2, shuffled=True)),
            "Shuffled, bias": map(
                runs.bias_tests, real.neighbours(seeds, count // 2, shuffled=True)
            ),
        }
        for name, studies in nulls.items():
            studies = list(studies)
            findings[name, seeds] = share_with_a_finding(studies)
            tests = pd.concat(studies)
            by_kind = tests.groupby("kind" if "kind" in tests else "name")["alarm"].mean()
            alarms[f"{name}: the worst kind of value", seeds] = by_kind.max()
        for name, every_task in (("5 arms, 3 tasks", False), ("5 arms, 9 tasks", True)):
            tests = pd.concat(
                runs.task_tests(c, every_task=every_task) for c in real.methods(seeds)
            )
            found[name, seeds] = share_of_dropouts_losses(tests)
        whole = pd.concat(map(runs.whole_study_tests, real.seed_choices(seeds)))
        found["The whole study", seeds] = share_of_dropouts_losses(whole)
    show("Real null studies with any false finding", findings)
    show("False alarms of one real cell", alarms)
    show("Dropout's loss on all of MNLI and QQP is found", found)


def share_of_dropouts_losses(tests: pd.DataFrame) -> float:
    wanted = "method == 'dropout' and task in ('mnli', 'qqp') and subset == 'all'"
    main = "kind == 'change' and is_main == True and split != 'validation_matched'"
    return tests.query(f"{wanted} and {main}")["finding"].mean()


def second_arm(simulation: Simulation, cells: Sequence[Cell]) -> list[Contrast]:
    baseline, tested = simulation.arms[:2]
    return [Contrast([(cell, {baseline: -1.0, tested: 1.0})]) for cell in cells]


def excludes_zero(estimates: list) -> float:
    table = intervals(estimates).dropna(subset="low")
    return ((table["low"] > 0) | (table["high"] < 0)).mean()


def single_cells(effort: float) -> None:
    """Each figure pools the sizes and subsets, under its worst kind of noise."""
    shares: dict[tuple[str, int], float] = {}

    def record(name: str, seeds: int, estimates: list) -> None:
        shares[name, seeds] = max(shares.get((name, seeds), 0), excludes_zero(estimates))

    trials = round(300 * effort)
    for seeds, noise in product(SEEDS, NOISES.values()):
        random, plain = np.random.default_rng(seeds), Simulation(noise, 4_000, seeds)
        variants = {METRICS[name].title: replace(plain, metric=name) for name in SIMULATED_METRICS}
        variants["accuracy, 2 arms"] = replace(plain, arms=TWO_ARMS)
        variants["accuracy, 200 examples"] = replace(plain, n=200)
        variants["accuracy, an arm 3 times as unsteady"] = replace(plain, unsteadiness=3)
        for name, simulation in variants.items():
            count = trials * (4 if simulation.unsteadiness > 1 else 1)  # it is nearest its limit
            cells = [cell for _ in range(count) for cell in simulation.task_cells(random)]
            contrasts = second_arm(simulation, cells)
            record(f"Change: {name}", seeds, [contrast.delta for contrast in contrasts])
            record(f"Gap: {name}", seeds, [contrast.gap for contrast in contrasts])
        swapped = replace(plain, n=500)
        cells = [cell for _ in range(4 * trials) for cell in swapped.bias_cells(random)]
        for name in ("flip_rate", "mean_change"):
            contrasts = second_arm(swapped, [cell for cell in cells if cell.name == name])
            record(f"Bias: {name}", seeds, [contrast.delta for contrast in contrasts])
    show("False alarms of one simulated cell", shares)


def whole_sets(simulation: Simulation, random: np.random.Generator, trials: int) -> list[Contrast]:
    return second_arm(simulation, [next(simulation.task_cells(random)) for _ in range(trials)])


def promised_power(effort: float) -> None:
    """A pilot's answer varies with its few seeds, so each is tested at its mean over pilots."""
    at_detectable, at_seeds_needed, trials = {}, {}, round(1_500 * effort)
    cases = {
        "5 arms, 300 examples": Simulation(NOISES["typical"], 300, 0),
        "5 arms, 4,000 examples": Simulation(NOISES["typical"], 4_000, 0),
        "5 arms, unsteady runs": Simulation(replace(NOISES["typical"], run=0.05), 4_000, 0),
        "5 arms, very unsteady runs": Simulation(NOISES["seeds matter"], 1_000, 0),
        "2 arms, 4,000 examples": Simulation(NOISES["typical"], 4_000, 0, TWO_ARMS),
    }
    for (name, case), seeds in product(cases.items(), SEEDS):
        random, pilot = np.random.default_rng(seeds), replace(case, seeds=seeds)
        pilots = whole_sets(pilot, random, trials)
        loss = intervals([contrast.delta for contrast in pilots])["detectable"].mean()
        reruns = whole_sets(replace(pilot, loss=loss), random, trials)
        at_detectable[name, seeds] = excludes_zero([contrast.delta for contrast in reruns])

        # A loss that about twelve seeds find, so that one seed more or less matters little.
        larger = whole_sets(replace(case, seeds=12), random, trials // 10)
        loss = intervals([contrast.delta for contrast in larger])["detectable"].mean()
        asked = seeds_needed(variances_of([contrast.delta for contrast in pilots]), loss)
        needed = round(np.median(np.minimum(asked, MOST_SEEDS)))
        reruns = whole_sets(replace(case, seeds=needed, loss=loss), random, trials)
        at_seeds_needed[name, seeds] = excludes_zero([contrast.delta for contrast in reruns])
    show("Power at the mean `detectable`", at_detectable)
    show("Power with the median seeds that `power` asks for, by the pilot's seeds", at_seeds_needed)


PARTS = {"null": null_studies, "real": real_studies, "cells": single_cells, "power": promised_power}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)}; by default all")
    parser.add_argument("--effort", type=float, default=1, help="multiplies the number of trials")
    arguments = parser.parse_args()
    for part in arguments.parts or PARTS:
        PARTS[part](arguments.effort)
