"""Write the synthetic tables in examples/. Their true parameters are the numbers below."""

import csv
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from scipy.special import expit

EXAMPLES = Path(__file__).parent.parent / "examples"
Columns = Mapping[str, Any]

SPAM_WORDS = "win cash prize free offer claim urgent click winner cheap bonus"
HAM_WORDS = "lunch meeting report tomorrow thanks review notes train dinner draft agenda"
COMMON_WORDS = "now today your the please call for a new you this"


def houses(rng: np.random.Generator, n: int = 60) -> Columns:
    area, age = rng.uniform(45, 180, n).round(), rng.integers(0, 80, n)
    rooms = np.clip((area / 30 + rng.normal(0, 0.8, n)).round(), 1, None)
    district = rng.choice(["centre", "north", "south"], n)
    price = 80 + 2.1 * area - 0.7 * age + 45 * (district == "centre") + rng.normal(0, 22, n)
    return {"price": price.round(), "area": area, "age": age, "rooms": rooms, "district": district}


def patients(rng: np.random.Generator, n: int = 200) -> Columns:
    glucose, bmi = rng.normal(118, 26, n).round(), rng.normal(29, 5, n).round(1)
    age, smoker = rng.integers(21, 80, n), rng.random(n) < 0.3
    risk = expit(-10 + 0.04 * glucose + 0.1 * bmi + 0.025 * age + 0.5 * smoker)
    ill, smokes = (np.where(flags, "yes", "no") for flags in (rng.random(n) < risk, smoker))
    return {"ill": ill, "glucose": glucose, "bmi": bmi, "age": age, "smoker": smokes}


def claims(rng: np.random.Generator, n: int = 80) -> Columns:
    years, age = rng.integers(1, 11, n), rng.integers(18, 75, n)
    region = rng.choice(["city", "rural"], n)
    rate = np.exp(0.2 - 0.02 * age - 0.5 * (region == "rural"))
    return {"claims": rng.poisson(rate * years), "years": years, "age": age, "region": region}


def growth(rng: np.random.Generator) -> Columns:
    day = np.arange(1, 31)
    return {"day": day, "height": (4 + 2.4 * day - 0.04 * day**2 + rng.normal(0, 1.5, 30)).round(1)}


def visits(rng: np.random.Generator, days: int = 14) -> Columns:
    arm, visitors = np.tile(["A", "B"], days), rng.integers(380, 460, 2 * days)
    signups = rng.binomial(visitors, np.where(arm == "A", 0.040, 0.052))
    day = np.repeat(np.arange(1, days + 1), 2)
    return {"day": day, "arm": arm, "visitors": visitors, "signups": signups}


def timings(rng: np.random.Generator, runs: int = 12) -> Columns:
    build = np.repeat(["old", "new"], runs)
    seconds = np.where(build == "old", 2.0, 2.01) * np.exp(rng.normal(0, 0.02, 2 * runs))
    return {"build": build, "seconds": seconds.round(3)}


def messages(rng: np.random.Generator, n: int = 80) -> Columns:
    label = rng.choice(["spam", "ham"], n, p=[0.4, 0.6])
    words = " ".join([SPAM_WORDS, HAM_WORDS, COMMON_WORDS]).split()
    shares = {"spam": [0.5, 0.07, 0.43], "ham": [0.07, 0.5, 0.43]}
    chances = {kind: np.repeat(share, 11) / 11 for kind, share in shares.items()}
    body = [" ".join(rng.choice(words, rng.integers(4, 9), p=chances[kind])) for kind in label]
    return {"label": label, "body": body}


def main() -> None:
    for make in (houses, patients, claims, growth, visits, timings, messages):
        columns = make(np.random.default_rng(7))
        with open(EXAMPLES / f"{make.__name__}.csv", "w", newline="") as file:
            writer = csv.writer(file, lineterminator="\n")
            writer.writerow(columns)
            for row in zip(*columns.values(), strict=True):
                writer.writerow(str(cell).removesuffix(".0") for cell in row)


if __name__ == "__main__":
    main()
