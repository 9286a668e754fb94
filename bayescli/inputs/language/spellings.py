"""Calls as Stan, BUGS, R and PyMC spell them, rewritten with the same meaning, for advice."""

import re
from collections.abc import Iterator

# Names | parameters, each with the keywords that it goes by | our spelling of {0}, {1}, ...
# The first line that fits a call is used. A parameter after = has to be named.
_SHARED = """
inv_logit invlogit inverse_logit ilogit expit plogis sigmoid | x | logistic({0})
qlogis | p | logit({0})
pnorm std_normal_cdf normcdf invprobit inv_probit | q | phi({0})
pnorm normal_cdf | q mean sd | phi(({0} - {1}) / {2})
inv_cloglog icloglog | x | (1 - exp(-exp({0})))
cloglog | p | log(-log(1 - {0}))
ifelse if_else switch where | test yes no | if({0}, {1}, {2})
step | x | ({0} >= 0)
pow power | x y | ({0}^{1})
square sqr | x | ({0}^2)
inv | x | (1 / {0})
inv_sqrt | x | (1 / sqrt({0}))
ln | x | log({0})
log1m | x | log1p(-{0})
expm1 | x | (exp({0}) - 1)
softplus log1p_exp | x | (-log(logistic(-{0})))
log_inv_logit | x | log(logistic({0}))
tanh | x | (2 * logistic(2 * {0}) - 1)
fabs | x | abs({0})
fmin pmin minimum | a b | min({0}, {1})
fmax pmax maximum | a b | max({0}, {1})
std_normal | | normal(0, 1)
normal norm gaussian rnorm | mean/mu/loc sd/sigma/scale | normal({0}, {1})
dnorm | mean/mu =sd/sigma | normal({0}, {1})
normal dnorm | mean/mu =tau | normal({0}, 1 / sqrt({1}))
halfnormal half_normal | sd/sigma/scale | halfnormal({0})
halfcauchy half_cauchy | beta/scale | halfcauchy({0})
lognormal log_normal lnorm | mu/meanlog sd/sigma/sdlog | lognormal({0}, {1})
t student_t studentt student dstudent | nu/df mu/loc sigma/scale | t({0}, {1}, {2})
dt | mu tau k | t({2}, {0}, 1 / sqrt({1}))
dt student_t studentt | df/nu | t({0}, 0, 1)
cauchy dcauchy | alpha/location/loc beta/scale | cauchy({0}, {1})
laplace double_exponential | mu/loc b/scale | laplace({0}, {1})
ddexp | mu tau | laplace({0}, 1 / {1})
gamma dgamma | alpha/shape beta/rate | gamma({0}, {1})
gamma dgamma | alpha/shape =scale | gamma({0}, 1 / {1})
gamma | =mu =sigma | gamma(({0} / {1})^2, {0} / {1}^2)
chi_square chisquared dchisq dchisqr | nu/df | gamma({0} / 2, 0.5)
exponential dexp expon | lam/rate | exponential({0})
exponential | =scale | exponential(1 / {0})
weibull dweibull | alpha/shape beta/scale | weibull({0}, {1})
dweib | v lambda | weibull({0}, {1}^(-1 / {0}))
beta dbeta | alpha/shape1/a beta/shape2/b | beta({0}, {1})
beta_proportion dbeta2 | mu/prob kappa/theta | beta({0} * {1}, (1 - {0}) * {1})
uniform dunif unif | lower/min/lo upper/max/hi | uniform({0}, {1})
triangular | =lower =c =upper | triangle({0}, {1}, {2})
dflat | | flat()
bernoulli dbern | p/prob | bernoulli({0})
bernoulli_logit | x | bernoulli(logistic({0}))
bernoulli | =logit_p/logits | bernoulli(logistic({0}))
binomial binom | n/size p/prob | binomial({0}, {1})
dbinom | n/size =p/prob | binomial({0}, {1})
dbin | p n | binomial({1}, {0})
binomial_logit | n x | binomial({0}, logistic({1}))
binomial | n =logit_p/logits | binomial({0}, logistic({1}))
poisson dpois | mu/lambda/rate | poisson({0})
poisson_log | x | poisson(exp({0}))
neg_binomial_2 negativebinomial dgampois | mu alpha/phi | negbinomial({0}, {1})
neg_binomial_2_log | x phi | negbinomial(exp({0}), {1})
neg_binomial | alpha beta | negbinomial({0} / {1}, {0})
dnegbin | p r | negbinomial({1} * (1 - {0}) / {0}, {1})
dnbinom | size prob | negbinomial({0} * (1 - {1}) / {1}, {0})
dnbinom | size =mu | negbinomial({1}, {0})
discreteuniform discrete_range | lower upper | integers({0}, {1})
inv_gamma invgamma inversegamma inverse_gamma dinvgamma | alpha/shape beta/scale | 1/gamma({0}, {1})
inv_chi_square | nu | 1/gamma({0} / 2, 0.5)
scaled_inv_chi_square | nu s | 1/gamma({0} / 2, {0} * {1}^2 / 2)
"""
# The same call means different things in these two.
DIALECTS = {
    "BUGS or JAGS": """
dnorm | mu tau | normal({0}, 1 / sqrt({1}))
dlnorm | mu tau | lognormal({0}, 1 / sqrt({1}))
dbinom | p n | binomial({1}, {0})
""",
    "R": """
dnorm | mean sd | normal({0}, {1})
dlnorm | meanlog sdlog | lognormal({0}, {1})
dbinom | size prob | binomial({0}, {1})
""",
}
_CALL = re.compile(r"""`[^`]*`|"[^"]*"|'[^']*'|([^\W\d][\w.]*)\s*\(""")
_PIECE = re.compile(r"""`[^`]*`|"[^"]*"|'[^']*'|.""", re.DOTALL)
_KEYWORD = re.compile(r"(?:([\w.]+)\s*=(?!=))?\s*(.*)", re.DOTALL)
_RECIPROCAL = re.compile(r"([\w.]+)(\[[^]]*\])?\s*~\s*1/(gamma\(.*)")


def _spellings(name: str, dialect: str) -> Iterator[tuple[list[str], str]]:
    """The parameters of each form of a call, with ours. A prefix such as `pm.` is passed over."""
    for line in filter(None, (_SHARED + DIALECTS[dialect]).splitlines()):
        names, parameters, ours = line.split("|")
        if name.lower().rpartition(".")[2] in names.split():
            yield parameters.split(), ours.strip()


def is_foreign(name: str) -> bool:
    """Whether some call of this name can be rewritten."""
    return any(_spellings(name, "R"))


def call_arguments(text: str, start: int) -> tuple[list[str], int]:
    """Those of the call whose bracket opens before `start`, and its end, or 0 if it has none."""
    found, depth = [""], 0
    for piece in _PIECE.finditer(text, start):
        depth += (piece[0] in "([") - (piece[0] in ")]")
        if depth < 0:
            return [each.strip() for each in found if each.strip()], piece.end()
        if piece[0] == "," and not depth:
            found.append("")
        else:
            found[-1] += piece[0]
    return [], 0


def _in_order(arguments: list[str], parameters: list[str]) -> list[str] | None:
    """None if they do not fit the parameters."""
    pairs = [_KEYWORD.findall(argument)[0] for argument in arguments]
    named = {key.lower(): value for key, value in pairs if key}
    unnamed = [value for key, value in pairs if not key]
    values = []
    for parameter in parameters:
        if keys := named.keys() & parameter.lstrip("=").split("/"):
            values.append(named.pop(keys.pop()))
        elif unnamed and not parameter.startswith("="):
            values.append(unnamed.pop(0))
    return values if len(values) == len(parameters) == len(arguments) else None


def _filled(ours: str, values: list[str]) -> str:
    def value(match: re.Match[str]) -> str:
        text = values[int(match[1])]
        is_alone = ours[: match.start()].endswith(("(", ", ")) and ours[match.end()] in ",)"
        return text if is_alone or re.fullmatch(r"[\w.]+", text) else f"({text})"

    return re.sub(r"\{(\d)\}", value, ours)


def _with_our_calls(text: str, dialect: str) -> str:
    """From the last call to the first, so that arguments are done before what holds them."""
    for call in [call for call in _CALL.finditer(text) if call[1]][::-1]:
        forms = list(_spellings(call[1], dialect))
        arguments, end = call_arguments(text, call.end()) if forms else ([], 0)
        for parameters, ours in forms if end else ():
            if (values := _in_order(arguments, parameters)) is not None:
                text = text[: call.start()] + _filled(ours, values) + text[end:]
                break
    return text


def rewritten(statement: str, dialect: str) -> str:
    """The statement in our spelling. An inverse gamma takes two."""
    text = _with_our_calls(re.sub(r"^([\w.()\[\]]+\s*)<-", r"\1=", statement), dialect)
    if match := _RECIPROCAL.fullmatch(text):
        name, levels, gamma = match.groups("")
        return f"inv_{name}{levels} ~ {gamma}; {name}{levels} = 1 / inv_{name}{levels}"
    return text
