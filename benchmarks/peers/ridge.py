import sys

import pandas as pd
from sklearn.linear_model import BayesianRidge

table = pd.read_csv(sys.argv[1])
print(BayesianRidge().fit(table.drop(columns="y"), table["y"]).coef_[0])
