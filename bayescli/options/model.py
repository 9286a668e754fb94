"""The options of `bayescli model`."""

from bayescli.options.base import Options, argument, switch
from bayescli.options.common import Checked, TableCommand
from bayescli.options.models import Sampling, Saving
from bayescli.options.reading import Timed


class _Written(Options):
    """Apart, so that TEXT comes before FILE."""

    text: str = argument("TEXT", "The model's statements, or @FILE to read them from a file.")


class ModelCommand(Checked, Timed, Saving, Sampling, TableCommand, _Written):
    """Write your own model, or calculate with uncertain numbers.

        bayescli model 'users ~ between(800, 3000); price ~ normal(12, 2); \\
          revenue = users * price'
        bayescli model 'n ~ integers(1, 1000); 60 ~ integers(1, n)'
        bayescli model 'p ~ triangle(0, 0.5, 1); 6 ~ binomial(9, p); high = p > 0.5'

    Statements end at a ; or a line end, in any order. The left of ~ is observed if it is a
    column, a function of columns, a number or a list like [1,2,3]; any other name is unknown.
    theta[school] is one unknown for each level of a column, and = defines a quantity. The method
    is chosen for you: simulation or quadrature, with up to 200,000 draws, or else mcmc.

    Distributions: normal(mean,sd), t(df,loc,scale), cauchy(loc,scale), laplace(loc,scale),
    lognormal(mu,sd), between(lo,hi), gamma(shape,rate), exponential(rate), halfnormal(sd),
    halfcauchy(scale), weibull(shape,scale), beta(a,b), uniform(lo,hi), triangle(lo,mode,hi),
    flat(), halfflat(), bernoulli(p), binomial(n,p), poisson(rate), negbinomial(mean,shape),
    integers(lo,hi), and mixtures like w*normal(a,s) + (1-w)*normal(b,s).

    Arithmetic takes + - * / ^, comparisons (worth 0 or 1), log(), exp(), sqrt(), abs(), sin(),
    cos(), logistic(), logit(), phi(), min(), max(), if(test,a,b), lag(COL,k), mean(COL) and
    sd(COL).
    """

    evidence: bool = switch("Add log_evidence, to compare models of the same data.")
    no_data: bool = switch("Leave standard input unread: no name is a column.")
    laplace: bool = switch("Give the normal approximation at the mode.")
    diagnostics: bool = switch("Add loo, and each row's residual and leave-one-out check.")
    predictive_check: bool = switch("Set the data against replicates of them.")
