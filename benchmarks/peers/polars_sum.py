import sys

import polars as pl

print(pl.scan_csv(sys.argv[1]).sum().collect(engine="streaming").item(0, 0))
