"""Eight schools in NumPyro, non-centred as its own example has it. Prints the mean of mu."""

import sys

import jax
import numpy as np
import numpyro
from numpyro import distributions as dist
from numpyro.infer import MCMC, NUTS


def schools(y, sigma):
    mu = numpyro.sample("mu", dist.Normal(0, 5))
    tau = numpyro.sample("tau", dist.HalfCauchy(5))
    with numpyro.plate("school", len(y)):
        z = numpyro.sample("z", dist.Normal(0, 1))
        numpyro.sample("y", dist.Normal(mu + tau * z, sigma), obs=y)


y, sigma = np.loadtxt(sys.argv[1], delimiter=",", skiprows=1, usecols=(1, 2)).T
mcmc = MCMC(NUTS(schools), num_warmup=1000, num_samples=1000, num_chains=4, progress_bar=False)
mcmc.run(jax.random.PRNGKey(1), y, sigma)
print(float(mcmc.get_samples()["mu"].mean()))
