"""Forecast each `id` of a table 18 months ahead, with statsforecast's AutoETS on two cores."""

import sys

import pandas as pd
from statsforecast import StatsForecast
from statsforecast.models import AutoETS

rows = pd.read_csv(sys.argv[1]).rename(columns={"id": "unique_id"})
rows["ds"] = rows.groupby("unique_id").cumcount()
peer = StatsForecast([AutoETS(season_length=12)], freq=1, n_jobs=2)
peer.forecast(df=rows, h=18, level=[95]).to_csv(sys.argv[2])
