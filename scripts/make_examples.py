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


def reading(rng: np.random.Generator, pupils: int = 14, weeks: int = 8) -> Columns:
    pupil, week = np.repeat(np.arange(pupils), weeks), np.tile(np.arange(weeks), pupils)
    start, pace = rng.normal(50, 8, pupils), rng.normal(2.5, 1.2, pupils)
    score = start[pupil] + pace[pupil] * week + rng.normal(0, 3, len(week))
    return {"pupil": [f"p{p + 1:02}" for p in pupil], "week": week, "score": score.round()}


def pumps(rng: np.random.Generator, n: int = 90) -> Columns:
    seal, load = rng.choice(["rubber", "ceramic"], n), rng.integers(40, 101, n)
    life = np.exp(4.2 - 0.015 * load + 0.45 * (seal == "ceramic")) * rng.weibull(2, n)
    watched = rng.uniform(20, 60, n)
    months, failed = np.minimum(life, watched).round(1), np.where(life < watched, "yes", "no")
    return {"months": months, "failed": failed, "seal": seal, "load": load}


def tasting(rng: np.random.Generator, tasters: int = 12) -> Columns:
    taster = np.repeat(np.arange(tasters), 6)
    roast = np.tile(["light", "dark"], 3 * tasters)
    liking = 1.2 * (roast == "light") + rng.normal(0, 1, tasters)[taster]
    places = np.searchsorted([-1.2, 0.5, 2.2], rng.logistic(liking))
    verdict = np.array(["poor", "fair", "good", "great"])[places]
    return {"taster": [f"t{t + 1:02}" for t in taster], "roast": roast, "verdict": verdict}


def reactions(rng: np.random.Generator, n: int = 24) -> Columns:
    subject, task = np.repeat(np.arange(n), 3), np.tile(["simple", "choice", "search"], n)
    sleep = np.where(subject < n // 2, "normal", "short")
    time = 300 + 40 * (task == "choice") + 70 * (task == "search") + 35 * (sleep == "short")
    time = time + rng.normal(0, 25, n)[subject] + rng.normal(0, 20, 3 * n)
    return {"subject": subject + 1, "sleep": sleep, "task": task, "time": time.round()}


def users(rng: np.random.Generator, n: int = 3000) -> Columns:
    treated = rng.random(n) < 0.5
    sessions, habit = 1 + rng.poisson(3, n), rng.normal(30, 8, n)
    buys = rng.random(n) < np.where(treated, 0.26, 0.20)
    return {
        "day": np.sort(rng.integers(1, 15, n)),
        "device": rng.choice(["pc", "phone"], n),
        "arm": np.where(treated, "B", "A"),
        "revenue": (buys * rng.lognormal(3, 0.6, n)).round(),
        "sessions": sessions,
        "clicks": rng.binomial(sessions, rng.beta(1.5, 4.5, n)),
        "pre_minutes": np.maximum(habit + rng.normal(0, 3, n), 0).round(),
        "minutes": np.maximum(habit + 0.8 * treated + rng.normal(0, 3, n), 0).round(),
        "latency": rng.lognormal(5, 0.3, n).round(),
    }


def answers(rng: np.random.Generator) -> Columns:
    cells = np.repeat([[1, 1], [0, 1], [1, 0], [0, 0]], [400, 20, 5, 75], axis=0)
    old, new = rng.permutation(cells).T
    return {"old": old, "new": new}


def trial(rng: np.random.Generator, n: int = 90) -> Columns:
    arm = rng.permutation(np.repeat(["placebo", "low", "high"], n // 3))
    sex, before = rng.choice(["f", "m"], n), rng.normal(152, 11, n).round()
    drop = 4 * (arm == "low") + 9 * (arm == "high")
    after = (30 + 0.78 * before - drop + rng.normal(0, 6.5, n)).round()
    return {"arm": arm, "sex": sex, "before": before, "after": after}


def reviews(rng: np.random.Generator) -> Columns:
    counts = {"Kettle": 120, "Toaster": 80, "Blender": 45, "Mixer": 60, "Grill": 25, "Juicer": 9}
    liking = np.repeat([0.84, 0.7, 0.76, 0.55, 0.62, 0.7], list(counts.values()))
    product = np.repeat(list(counts), list(counts.values()))
    return {"product": [*product, "Whisk", "Whisk"], "stars": [*1 + rng.binomial(4, liking), 5, 5]}


def games(rng: np.random.Generator, n: int = 150) -> Columns:
    teams = np.array(["Ash", "Birch", "Cedar", "Elm", "Fir", "Oak"])
    one, other = np.transpose([rng.choice(6, 2, replace=False) for _ in range(n)])
    half = np.subtract(*np.array([0.3, 1.1, -0.9, 0.0, -0.8, 0.4])[[one, other],]) / 2
    logs = np.array([half, -half, np.full(n, np.log(0.4))])
    outcome = np.argmax(logs + rng.gumbel(size=(3, n)), axis=0)
    winner, loser = np.where(outcome == 1, [other, one], [one, other])
    return {"winner": teams[winner], "loser": teams[loser], "drawn": (outcome == 2).astype(int)}


def shoppers(rng: np.random.Generator) -> Columns:
    kind = rng.permutation(np.repeat([0, 1, 2], [110, 60, 30]))
    means, sds = np.array([[12, 35], [30, 22], [18, 95]]), np.array([[3, 9], [5, 5], [4, 14]])
    visits, basket = rng.normal(means[kind], sds[kind]).T
    return {"visits": visits.round(), "basket": basket.round(2)}


def subscribers(rng: np.random.Generator, n: int = 300) -> Columns:
    plan, followed = rng.choice(["basic", "pro"], n), rng.integers(6, 25, n)
    stays = rng.geometric(np.where(plan == "pro", 0.04, 0.08)) + 1
    months = np.where(rng.random(n) < 0.2, 1, stays)  # a fifth leave after the first month
    left = (months <= followed).astype(int)
    return {"plan": plan, "months": np.minimum(months, followed), "left": left}


def signups(rng: np.random.Generator, days: int = 140) -> Columns:
    date = np.datetime64("2024-01-01") + np.arange(days)
    week = np.resize([1.1, 1.15, 1.1, 1.05, 0.95, 0.6, 0.65], days)
    visits = 5000 * week * np.exp(np.cumsum(rng.normal(0.002, 0.015, days)))
    launched = date >= np.datetime64("2024-05-06")
    signups = rng.poisson(0.06 * visits * np.where(launched, 1.12, 1))
    return {"date": date, "signups": signups, "visits": rng.poisson(visits)}


def builds(rng: np.random.Generator, n: int = 120) -> Columns:
    ms = np.repeat([200, 218, 205], [50, 40, n - 90]) + rng.normal(0, 3, n)
    ms[[17, 71]] += 45  # a busy machine
    return {"commit": [f"c{number + 1:03}" for number in range(n)], "ms": ms.round(1)}


def go_benchmarks(rng: np.random.Generator, changes: Mapping[str, float]) -> str:
    nanoseconds = {"Parse": 8200, "Encode": 1450, "Sort": 96000, "Lookup": 41, "Merge": 530}
    lines = (
        f"Benchmark{name}-8\t{10**9 // time}\t{time * changes.get(name, 1) * noise:.5g} ns/op\n"
        for name, time in nanoseconds.items()
        for noise in rng.lognormal(0, 0.03 if name == "Merge" else 0.003, 10)
    )
    return "".join(lines)


def main() -> None:
    rng = np.random.default_rng(7)
    for build, changes in {"old": {}, "new": {"Parse": 1.11, "Sort": 0.8}}.items():
        (EXAMPLES / f"bench-{build}.txt").write_text(go_benchmarks(rng, changes))
    makers = [houses, patients, claims, growth, visits, timings, messages, reading, pumps, tasting]
    makers += [reviews, games, shoppers, subscribers]
    for make in (*makers, reactions, users, answers, trial, signups, builds):
        columns = make(np.random.default_rng(7))
        with open(EXAMPLES / f"{make.__name__}.csv", "w", newline="") as file:
            writer = csv.writer(file, lineterminator="\n")
            writer.writerow(columns)
            for row in zip(*columns.values(), strict=True):
                writer.writerow(str(cell).removesuffix(".0") for cell in row)


if __name__ == "__main__":
    main()
