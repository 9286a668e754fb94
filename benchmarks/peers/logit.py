import sys

import pandas as pd
from statsmodels.discrete.discrete_model import Logit
from statsmodels.tools import add_constant

table = pd.read_csv(sys.argv[1])
print(Logit(table["y"], add_constant(table.drop(columns="y"))).fit(disp=0).params["x1"])
