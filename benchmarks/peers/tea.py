import sys

import polars as pl
import tea_tasting as tt

experiment = tt.Experiment(
    revenue=tt.Mean("revenue"),
    converted=tt.Mean("converted"),
    latency=tt.Mean("latency"),
    clicks=tt.RatioOfMeans("clicks", "sessions"),
    basket=tt.RatioOfMeans("revenue", "converted"),
    variant="arm",
)
print(experiment.analyze(pl.scan_csv(sys.argv[1]))["clicks"].effect_size)
