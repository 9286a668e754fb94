# Release gates. A false --check exits 1 and writes no target, so make stops and tries again later.
BAYESCLI ?= bayescli

all: out/ship-b.json out/no-slower.json

# Ship B once it leads, each arm has 5,000 visitors, and choosing it risks under 0.02 points.
out/ship-b.json: visits.csv | out
	$(BAYESCLI) compare proportions --group arm --successes signups --trials visitors $< \
	    --check 'best == B' --check 'arms.*.n >= 5000' --check 'arms.B.expected_loss < 0.0002' -o $@

# Fail unless the new build is very probably less than 5% slower.
out/no-slower.json: timings.csv | out
	$(BAYESCLI) compare means --group build --column seconds --baseline old $< \
	    --log --lower-is-better --relative --above 5% --check 'differences.new.p_above < 0.05' -o $@

out:
	mkdir -p $@

.PHONY: all
