import sys

import pandas as pd
from sklearn.model_selection import cross_val_score
from sklearn.naive_bayes import GaussianNB

table = pd.read_csv(sys.argv[1])
print(cross_val_score(GaussianNB(), table.select_dtypes("number"), table["kind"], cv=10).mean())
