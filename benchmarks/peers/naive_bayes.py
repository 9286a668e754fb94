import sys

import pandas as pd
from sklearn.model_selection import cross_val_score
from sklearn.naive_bayes import GaussianNB

table = pd.read_csv(sys.argv[1])
kinds, _ = pd.factorize(table["kind"])  # scikit-learn is much slower over strings
print(cross_val_score(GaussianNB(), table.select_dtypes("number"), kinds, cv=10).mean())
