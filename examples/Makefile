# Release gates. A false --check exits 1 and writes no target, so make stops and tries again later.
BAYESCLI ?= bayescli

all: out/ship-b.json out/no-slower.json

# Ship B once it leads, each arm has 5,000 visitors, and choosing it risks under 0.02 points.
out/ship-b.json: visits.csv | out
	$(BAYESCLI) compare proportions --group arm --successes signups --trials visitors $< \
	    --check 'best == B' --check 'arms.*.n >= 5000' --check 'arms.B.expected_loss < 0.0002' -o $@

# Fail if any benchmark is clearly over 15% slower.
out/no-slower.json: bench-old.txt bench-new.txt | out
	$(BAYESCLI) compare benchmarks $^ --tolerance 15% --check 'n_slower == 0' -o $@

out:
	mkdir -p $@

.PHONY: all
