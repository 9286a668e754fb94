"""Print Prophet's mean error on the last 90 days of a table, forecast from the rest."""

import sys

import pandas as pd
from prophet import Prophet

rows = pd.read_csv(sys.argv[1]).rename(columns={"at": "ds"})
future = Prophet(interval_width=0.95).fit(rows[:-90]).predict(rows[-90:])
print(abs(future.yhat.to_numpy() - rows.y[-90:]).mean())
