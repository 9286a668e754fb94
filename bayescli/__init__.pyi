# Written by `make docs`, from each command's options.
from collections.abc import Iterable, Mapping
from datetime import date
from os import PathLike
from typing import Any, Protocol, TypeAlias, TypedDict, Unpack

from bayescli import errors as errors
from bayescli.api.calls import Result as Result
from bayescli.core.distributions import Distribution

__version__: str

class _Frame(Protocol):
    @property
    def columns(self) -> Any: ...

Path: TypeAlias = str | PathLike[str]
Data: TypeAlias = Path | _Frame | Mapping[str, Any]
Value: TypeAlias = str | float | date | Distribution | Result | Iterable[Any]

class _Shared(TypedDict, total=False):
    level: float | str | None
    interval: str | None
    output: Path | None
    check: Value | None
    digits: float | str | None
    seed: float | str | None
    explain: bool
    plot_file: Path | None
    figure: Value | None
    size: Value | None
    title: Value | None
    xlabel: Value | None
    ylabel: Value | None
    report: Path | None
    robustness: bool

class _SharedAndReading(TypedDict, total=False):
    by: Value | None
    cumulative: Value | None
    where: Value | None
    weight: Value | None
    stack: Value | None
    all_rows: bool
    drop_summaries: bool
    exact_labels: bool
    missing: Value | None
    sheet: Value | None
    input_format: str | None
    delimiter: Value | None
    decimal: str | None
    date_format: Value | None
    encoding: Value | None
    skip: float | str | None
    header: bool
    no_header: bool
    header_rows: float | str | None
    level: float | str | None
    interval: str | None
    output: Path | None
    check: Value | None
    digits: float | str | None
    seed: float | str | None
    explain: bool
    plot_file: Path | None
    figure: Value | None
    size: Value | None
    title: Value | None
    xlabel: Value | None
    ylabel: Value | None
    report: Path | None
    robustness: bool

def bayes_rule(*, prior: Value, likelihood: Value, repeat: float | str | None = ..., **shared: Unpack[_Shared]) -> Result:
    """Update the probabilities of a few hypotheses."""

def diagnostic_test(data: Data | None = ..., *, prevalence: Value, sensitivity: Value | None = ..., specificity: Value | None = ..., results: Value | None = ..., tp: float | str | None = ..., fp: float | str | None = ..., fn: float | str | None = ..., tn: float | str | None = ..., accept: Value | None = ..., each: bool = ..., **shared: Unpack[_SharedAndReading]) -> Result:
    """Find the chance of disease after a test result."""

def monty_hall(*, doors: float | str | None = ..., opened: float | str | None = ..., host: str | None = ..., simulate: float | str | None = ..., **shared: Unpack[_Shared]) -> Result:
    """Decide whether to switch doors in the game show."""

def confusion(data: Data | None = ..., *, tp: float | str | None = ..., fp: float | str | None = ..., fn: float | str | None = ..., tn: float | str | None = ..., truth: Value | None = ..., predicted: Value | None = ..., prevalence: float | str | None = ..., positive: Value | None = ..., accept: Value | None = ..., each: bool = ..., **shared: Unpack[_SharedAndReading]) -> Result:
    """Rate a classifier from its right and wrong calls."""

def roc(data: Data | None = ..., *, truth: Value, score: Value, direction: str | None = ..., cost_fp: float | str | None = ..., cost_fn: float | str | None = ..., prevalence: float | str | None = ..., positive: Value | None = ..., **shared: Unpack[_SharedAndReading]) -> Result:
    """Rate a score by its ROC curve, and choose a threshold."""

def posterior_beta(data: Data | None = ..., *, prior: Value | None = ..., predict: float | str | None = ..., below: float | str | None = ..., above: float | str | None = ..., rope: Value | None = ..., accept: Value | None = ..., successes: float | str | None = ..., trials: float | str | None = ..., column: Value | None = ..., positive: Value | None = ..., each: bool = ..., **shared: Unpack[_SharedAndReading]) -> Result:
    """Estimate a proportion from successes and trials."""

def posterior_normal(data: Data | None = ..., *, prior: Value | None = ..., accept: Value | None = ..., time: Value | None = ..., below: float | str | None = ..., above: float | str | None = ..., rope: Value | None = ..., mean: float | str | None = ..., n: float | str | None = ..., sd: float | str | None = ..., column: Value | None = ..., sigma: float | str | None = ..., each: bool = ..., **shared: Unpack[_SharedAndReading]) -> Result:
    """Estimate a mean from measurements."""

def posterior_gamma(data: Data | None = ..., *, prior: Value | None = ..., predict: float | str | None = ..., below: float | str | None = ..., above: float | str | None = ..., rope: Value | None = ..., events: float | str | None = ..., exposure: float | str | None = ..., column: Value | None = ..., durations: bool = ..., accept: Value | None = ..., each: bool = ..., **shared: Unpack[_SharedAndReading]) -> Result:
    """Estimate a rate from counts of events or from waiting times."""

def posterior_dirichlet(data: Data | None = ..., *, counts: Value | None = ..., column: Value | None = ..., prior: Value | None = ..., **shared: Unpack[_SharedAndReading]) -> Result:
    """Estimate the shares of several categories."""

def posterior_grid(data: Data | None = ..., *, family: str, prior: Value, time: Value | None = ..., below: float | str | None = ..., above: float | str | None = ..., rope: Value | None = ..., events: float | str | None = ..., exposure: float | str | None = ..., column: Value | None = ..., durations: bool = ..., accept: Value | None = ..., mean: float | str | None = ..., n: float | str | None = ..., sd: float | str | None = ..., sigma: float | str | None = ..., successes: float | str | None = ..., trials: float | str | None = ..., positive: Value | None = ..., each: bool = ..., **shared: Unpack[_SharedAndReading]) -> Result:
    """Estimate a proportion, rate or mean under any prior."""

def credible_interval(distribution: Value | None = ..., data: Data | None = ..., *, column: Value | None = ..., below: float | str | None = ..., above: float | str | None = ..., rope: Value | None = ..., **shared: Unpack[_SharedAndReading]) -> Result:
    """Summarise a distribution, or a column of draws."""

def elicit(family: str, *, between: Value | None = ..., mean: float | str | None = ..., sd: float | str | None = ..., df: float | str | None = ..., **shared: Unpack[_Shared]) -> Result:
    """Turn a belief into a prior distribution."""

def sample(distribution: Value, *, draws: float | str | None = ..., **shared: Unpack[_Shared]) -> Result:
    """Draw random values from a distribution."""

def compare_proportions(arms: Value | None = ..., data: Data | None = ..., *, prior: Value | None = ..., successes: Value | None = ..., trials: Value | None = ..., positive: Value | None = ..., lower_is_better: bool = ..., relative: bool = ..., below: float | str | None = ..., above: float | str | None = ..., rope: Value | None = ..., column: Value | None = ..., group: Value | None = ..., baseline: Value | None = ..., strata: Value | None = ..., time: Value | None = ..., accept: Value | None = ..., **shared: Unpack[_SharedAndReading]) -> Result:
    """Find the arm with the best proportion, and by how much."""

def compare_rates(arms: Value | None = ..., data: Data | None = ..., *, events: Value | None = ..., exposure: Value | None = ..., prior: Value | None = ..., lower_is_better: bool = ..., relative: bool = ..., below: float | str | None = ..., above: float | str | None = ..., rope: Value | None = ..., column: Value | None = ..., group: Value | None = ..., baseline: Value | None = ..., strata: Value | None = ..., time: Value | None = ..., accept: Value | None = ..., **shared: Unpack[_SharedAndReading]) -> Result:
    """Find the arm with the best rate of events."""

def compare_means(arms: Value | None = ..., data: Data | None = ..., *, mean: Value | None = ..., sd: Value | None = ..., n: Value | None = ..., log: bool = ..., prior: Value | None = ..., lower_is_better: bool = ..., relative: bool = ..., below: float | str | None = ..., above: float | str | None = ..., rope: Value | None = ..., column: Value | None = ..., group: Value | None = ..., baseline: Value | None = ..., strata: Value | None = ..., time: Value | None = ..., accept: Value | None = ..., **shared: Unpack[_SharedAndReading]) -> Result:
    """Find the arm with the best mean, such as a timing."""

def plan_proportions(arms: Value | None = ..., data: Data | None = ..., *, lift: float | str | None = ..., prior: Value | None = ..., successes: Value | None = ..., trials: Value | None = ..., positive: Value | None = ..., column: Value | None = ..., group: Value | None = ..., baseline: Value | None = ..., strata: Value | None = ..., time: Value | None = ..., accept: Value | None = ..., threshold: float | str | None = ..., power: float | str | None = ..., **shared: Unpack[_SharedAndReading]) -> Result:
    """Find how many more trials will settle an A/B test."""

def compare_metrics(data: Data | None = ..., *, group: Value, minimize: Value | None = ..., split: Value | None = ..., lift_prior: Value | None = ..., metric: Value, unit: Value | None = ..., covariate: Value | None = ..., cap: Value | None = ..., sequential: bool = ..., positive: Value | None = ..., baseline: Value | None = ..., strata: Value | None = ..., time: Value | None = ..., accept: Value | None = ..., **shared: Unpack[_SharedAndReading]) -> Result:
    """Read out an experiment: means, ratios and quantiles."""

def compare_paired(data: Data | None = ..., *, columns: Value, unit: Value | None = ..., lower_is_better: bool = ..., below: float | str | None = ..., above: float | str | None = ..., rope: Value | None = ..., positive: Value | None = ..., time: Value | None = ..., accept: Value | None = ..., **shared: Unpack[_SharedAndReading]) -> Result:
    """Compare two results on the same items."""

def plan_metrics(data: Data | None = ..., *, lift: float | str, arms: float | str | None = ..., per_day: float | str | None = ..., metric: Value, unit: Value | None = ..., covariate: Value | None = ..., cap: Value | None = ..., sequential: bool = ..., positive: Value | None = ..., threshold: float | str | None = ..., power: float | str | None = ..., accept: Value | None = ..., **shared: Unpack[_SharedAndReading]) -> Result:
    """Find how many units and days an experiment needs."""

def compare_benchmarks(old: Data, new: Data, *, tolerance: float | str | None = ..., accept: Value | None = ..., where: Value | None = ..., weight: Value | None = ..., stack: Value | None = ..., all_rows: bool = ..., drop_summaries: bool = ..., exact_labels: bool = ..., missing: Value | None = ..., sheet: Value | None = ..., input_format: str | None = ..., delimiter: Value | None = ..., decimal: str | None = ..., date_format: Value | None = ..., encoding: Value | None = ..., skip: float | str | None = ..., header: bool = ..., no_header: bool = ..., header_rows: float | str | None = ..., **shared: Unpack[_Shared]) -> Result:
    """Find which benchmarks of a suite got slower."""

def hierarchical_beta(data: Data | None = ..., *, successes: Value | None = ..., trials: Value | None = ..., column: Value | None = ..., positive: Value | None = ..., group: Value | None = ..., hyper: str | None = ..., accept: Value | None = ..., below: float | str | None = ..., above: float | str | None = ..., rope: Value | None = ..., **shared: Unpack[_SharedAndReading]) -> Result:
    """Estimate many proportions, shrunk towards each other."""

def hierarchical_normal(data: Data | None = ..., *, estimate: Value, se: Value, tau_prior: Value | None = ..., group: Value | None = ..., hyper: str | None = ..., accept: Value | None = ..., below: float | str | None = ..., above: float | str | None = ..., rope: Value | None = ..., **shared: Unpack[_SharedAndReading]) -> Result:
    """Combine estimates that have known standard errors."""

def rank(data: Data | None = ..., *, group: Value | None = ..., column: Value | None = ..., successes: Value | None = ..., trials: Value | None = ..., item: Value | None = ..., winner: Value | None = ..., loser: Value | None = ..., tie: Value | None = ..., lower_is_better: bool = ..., draws: float | str | None = ..., accept: Value | None = ..., positive: Value | None = ..., **shared: Unpack[_SharedAndReading]) -> Result:
    """Rank products, models or players, and say how surely."""

def survival(data: Data | None = ..., *, time: Value, event: Value | None = ..., censored: Value | None = ..., group: Value | None = ..., baseline: Value | None = ..., at: Value | None = ..., until: float | str | None = ..., accept: Value | None = ..., positive: Value | None = ..., **shared: Unpack[_SharedAndReading]) -> Result:
    """Find how long things last, with no shape assumed."""

def bayes_factor_coin(data: Data | None = ..., *, heads: float | str | None = ..., flips: float | str | None = ..., null: float | str | None = ..., prior: Value | None = ..., prior_odds: float | str | None = ..., alternative: str | None = ..., accept: Value | None = ..., successes: float | str | None = ..., trials: float | str | None = ..., column: Value | None = ..., positive: Value | None = ..., each: bool = ..., **shared: Unpack[_SharedAndReading]) -> Result:
    """Test whether a coin, or any proportion, is as claimed."""

def bayes_factor_t_test(data: Data | None = ..., *, t: float | str | None = ..., n: float | str | None = ..., n2: float | str | None = ..., column: Value | None = ..., group: Value | None = ..., baseline: Value | None = ..., paired: Value | None = ..., id: Value | None = ..., null: float | str | None = ..., scale: float | str | None = ..., accept: Value | None = ..., time: Value | None = ..., prior_odds: float | str | None = ..., alternative: str | None = ..., each: bool = ..., **shared: Unpack[_SharedAndReading]) -> Result:
    """Test a mean, or the difference between two means."""

def bayes_factor_correlation(data: Data | None = ..., *, r: float | str | None = ..., n: float | str | None = ..., columns: Value | None = ..., column: Value | None = ..., group: Value | None = ..., id: Value | None = ..., kappa: float | str | None = ..., accept: Value | None = ..., time: Value | None = ..., prior_odds: float | str | None = ..., alternative: str | None = ..., each: bool = ..., **shared: Unpack[_SharedAndReading]) -> Result:
    """Test whether two measurements are correlated."""

def bayes_factor_contingency(data: Data | None = ..., *, cells: Value | None = ..., columns: Value | None = ..., prior_odds: float | str | None = ..., alternative: str | None = ..., **shared: Unpack[_SharedAndReading]) -> Result:
    """Test whether two sets of categories are associated."""

def bayes_factor_counts(*, counts: Value | None = ..., alignment: Path | None = ..., null: Value | None = ..., prior: Value | None = ..., prior_odds: float | str | None = ..., alternative: str | None = ..., **shared: Unpack[_Shared]) -> Result:
    """Compare two accounts of counts, or find conserved DNA."""

def bayes_factor_anova(formula: Value, data: Data | None = ..., *, scale: float | str | None = ..., group_scale: float | str | None = ..., accept: Value | None = ..., time: Value | None = ..., **shared: Unpack[_SharedAndReading]) -> Result:
    """Test which factors and interactions move a mean."""

def bic(formulas: Value | None = ..., data: Data | None = ..., *, loglik: Value | None = ..., parameters: Value | None = ..., n: float | str | None = ..., family: str | None = ..., trials: Value | None = ..., exposure: Value | None = ..., accept: Value | None = ..., time: Value | None = ..., positive: Value | None = ..., **shared: Unpack[_SharedAndReading]) -> Result:
    """Compare models by BIC and AIC."""

def select(formulas: Value | None = ..., data: Data | None = ..., *, degrees: Value | None = ..., top: float | str | None = ..., prior: str | None = ..., model_prior: str | None = ..., intercept_sd: float | str | None = ..., mcmc: bool = ..., draws: float | str | None = ..., chains: float | str | None = ..., draws_file: Path | None = ..., save: Path | None = ..., lambda_: float | str | None = ..., hyper: str | None = ..., g: float | str | None = ..., prior_mean: Value | None = ..., prior_sd: Value | None = ..., prior_cov: Data | None = ..., sigma: float | str | None = ..., no_standardize: bool = ..., family: str | None = ..., trials: Value | None = ..., exposure: Value | None = ..., accept: Value | None = ..., time: Value | None = ..., positive: Value | None = ..., **shared: Unpack[_SharedAndReading]) -> Result:
    """Weigh the subsets of a model, and average over them."""

def regress(formula: Value, data: Data | None = ..., *, family: str | None = ..., se: Value | None = ..., event: Value | None = ..., censored: Value | None = ..., entry: Value | None = ..., levels: Value | None = ..., prior: Value | None = ..., prior_only: bool = ..., accept: Value | None = ..., time: Value | None = ..., effect: Value | None = ..., within: Value | None = ..., these_groups: bool = ..., until: float | str | None = ..., at: float | str | None = ..., rope: Value | None = ..., ratios: bool = ..., derive: Value | None = ..., predictive_check: bool = ..., draws: float | str | None = ..., chains: float | str | None = ..., draws_file: Path | None = ..., lambda_: float | str | None = ..., hyper: str | None = ..., g: float | str | None = ..., prior_mean: Value | None = ..., prior_sd: Value | None = ..., prior_cov: Data | None = ..., sigma: float | str | None = ..., no_standardize: bool = ..., reference: Value | None = ..., exposure: Value | None = ..., positive: Value | None = ..., trials: Value | None = ..., covariance: bool = ..., diagnostics: bool = ..., save: Path | None = ..., **shared: Unpack[_SharedAndReading]) -> Result:
    """Fit a regression: linear or another family, with groups and curves."""

def loo(formulas: Value, data: Data | None = ..., *, family: Value | None = ..., accept: Value | None = ..., time: Value | None = ..., se: Value | None = ..., event: Value | None = ..., censored: Value | None = ..., entry: Value | None = ..., levels: Value | None = ..., prior: Value | None = ..., prior_only: bool = ..., draws: float | str | None = ..., chains: float | str | None = ..., draws_file: Path | None = ..., lambda_: float | str | None = ..., hyper: str | None = ..., g: float | str | None = ..., prior_mean: Value | None = ..., prior_sd: Value | None = ..., prior_cov: Data | None = ..., sigma: float | str | None = ..., no_standardize: bool = ..., reference: Value | None = ..., exposure: Value | None = ..., positive: Value | None = ..., trials: Value | None = ..., **shared: Unpack[_SharedAndReading]) -> Result:
    """Compare models by how well they predict left-out rows."""

def laplace_logistic(formula: Value, data: Data | None = ..., *, trials: Value | None = ..., positive: Value | None = ..., prior: str | None = ..., prior_sd: float | str | None = ..., intercept_sd: float | str | None = ..., prior_cov: Data | None = ..., mcmc: bool = ..., no_standardize: bool = ..., accept: Value | None = ..., time: Value | None = ..., effect: Value | None = ..., within: Value | None = ..., these_groups: bool = ..., until: float | str | None = ..., at: float | str | None = ..., rope: Value | None = ..., ratios: bool = ..., derive: Value | None = ..., predictive_check: bool = ..., draws: float | str | None = ..., chains: float | str | None = ..., draws_file: Path | None = ..., reference: Value | None = ..., covariance: bool = ..., diagnostics: bool = ..., save: Path | None = ..., **shared: Unpack[_SharedAndReading]) -> Result:
    """Model a yes-or-no outcome by its log odds."""

def laplace_probit(formula: Value, data: Data | None = ..., *, trials: Value | None = ..., positive: Value | None = ..., prior: str | None = ..., prior_sd: float | str | None = ..., intercept_sd: float | str | None = ..., prior_cov: Data | None = ..., mcmc: bool = ..., no_standardize: bool = ..., accept: Value | None = ..., time: Value | None = ..., effect: Value | None = ..., within: Value | None = ..., these_groups: bool = ..., until: float | str | None = ..., at: float | str | None = ..., rope: Value | None = ..., ratios: bool = ..., derive: Value | None = ..., predictive_check: bool = ..., draws: float | str | None = ..., chains: float | str | None = ..., draws_file: Path | None = ..., reference: Value | None = ..., covariance: bool = ..., diagnostics: bool = ..., save: Path | None = ..., **shared: Unpack[_SharedAndReading]) -> Result:
    """Model a yes-or-no outcome on a normal scale."""

def laplace_poisson(formula: Value, data: Data | None = ..., *, exposure: Value | None = ..., prior: str | None = ..., prior_sd: float | str | None = ..., intercept_sd: float | str | None = ..., prior_cov: Data | None = ..., mcmc: bool = ..., no_standardize: bool = ..., accept: Value | None = ..., time: Value | None = ..., effect: Value | None = ..., within: Value | None = ..., these_groups: bool = ..., until: float | str | None = ..., at: float | str | None = ..., rope: Value | None = ..., ratios: bool = ..., derive: Value | None = ..., predictive_check: bool = ..., draws: float | str | None = ..., chains: float | str | None = ..., draws_file: Path | None = ..., reference: Value | None = ..., covariance: bool = ..., diagnostics: bool = ..., save: Path | None = ..., **shared: Unpack[_SharedAndReading]) -> Result:
    """Model counts of events by their log rate."""

def classify(formula: Value, data: Data | None = ..., *, class_prior: Value | None = ..., smoothing: float | str | None = ..., save: Path | None = ..., **shared: Unpack[_SharedAndReading]) -> Result:
    """Sort rows or texts into classes by naive Bayes."""

def cluster(data: Data | None = ..., *, columns: Value, draws: float | str | None = ..., accept: Value | None = ..., **shared: Unpack[_SharedAndReading]) -> Result:
    """Find how many kinds of row there are, and which is which."""

def predict(model: Path | Result, data: Data | None = ..., *, cost_fp: float | str | None = ..., cost_fn: float | str | None = ..., cost_reject: float | str | None = ..., loss_file: Data | None = ..., positive: Value | None = ..., accept: Value | None = ..., **shared: Unpack[_SharedAndReading]) -> Result:
    """Predict new rows from a saved model."""

def model(text: Value, data: Data | None = ..., *, evidence: bool = ..., no_data: bool = ..., laplace: bool = ..., diagnostics: bool = ..., predictive_check: bool = ..., accept: Value | None = ..., time: Value | None = ..., save: Path | None = ..., draws: float | str | None = ..., chains: float | str | None = ..., draws_file: Path | None = ..., **shared: Unpack[_SharedAndReading]) -> Result:
    """Write your own model, or calculate with uncertain numbers."""

def forecast(data: Data | None = ..., *, ahead: float | str | None = ..., holdout: float | str | None = ..., above: float | str | None = ..., below: float | str | None = ..., column: Value | None = ..., period: float | str | None = ..., every: str | None = ..., time: Value | None = ..., **shared: Unpack[_SharedAndReading]) -> Result:
    """Forecast a series, or ask whether today is unusual."""

def impact(data: Data | None = ..., *, at: Value, control: Value | None = ..., widen: bool = ..., accept: Value | None = ..., column: Value | None = ..., period: float | str | None = ..., every: str | None = ..., time: Value | None = ..., **shared: Unpack[_SharedAndReading]) -> Result:
    """Estimate what a launch or other event did to a series."""

def changes(data: Data | None = ..., *, label: Value | None = ..., column: Value | None = ..., period: float | str | None = ..., every: str | None = ..., time: Value | None = ..., **shared: Unpack[_SharedAndReading]) -> Result:
    """Find when a series changed, and by how much."""

def decide_table(data: Data | None = ..., *, probabilities: Value, utility: bool = ..., **shared: Unpack[_SharedAndReading]) -> Result:
    """Choose the action with the least expected loss."""

def decide_rules(data: Data | None = ..., *, likelihood_file: Data, probabilities: Value, utility: bool = ..., **shared: Unpack[_SharedAndReading]) -> Result:
    """Find what to do after a test, and what the test is worth."""

def decide_estimate(dist: Value, *, loss: Value, **shared: Unpack[_Shared]) -> Result:
    """Reduce a distribution to the best single estimate."""

def frequentist_mean(data: Data | None = ..., *, null: float | str | None = ..., bootstrap: float | str | None = ..., accept: Value | None = ..., time: Value | None = ..., alternative: str | None = ..., mean: float | str | None = ..., n: float | str | None = ..., sd: float | str | None = ..., column: Value | None = ..., sigma: float | str | None = ..., each: bool = ..., **shared: Unpack[_SharedAndReading]) -> Result:
    """Get the confidence interval and p-value for a mean."""

def frequentist_proportion(data: Data | None = ..., *, null: float | str | None = ..., alternative: str | None = ..., accept: Value | None = ..., successes: float | str | None = ..., trials: float | str | None = ..., column: Value | None = ..., positive: Value | None = ..., each: bool = ..., **shared: Unpack[_SharedAndReading]) -> Result:
    """Get the exact interval and p-value for a proportion."""

def frequentist_power(data: Data | None = ..., *, null: float | str | None = ..., true: float | str | None = ..., sigma: float | str | None = ..., n: float | str | None = ..., power: float | str | None = ..., alpha: float | str | None = ..., alternative: str | None = ..., each: bool = ..., **shared: Unpack[_SharedAndReading]) -> Result:
    """Find the power of a z-test, or the sample size it needs."""
