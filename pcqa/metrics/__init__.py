"""Metrics that compare a distorted cloud with its reference.

To add one, write `pcqa/metrics/<name>.py` and give it a row in `registry.METRICS`:

    def spacing(pair: Pair, *, power: float = 1.0) -> Scorer:
        cloud = pair.reference
        errors = pair.nearest().squared ** (power / 2)  # the costly part, done once

        def score(weighting: Weighting) -> Result:  # the pooling, done for each weighting
            mean = pooled_mean(errors, cloud.weights(weighting))
            return Result({"spacing": mean}, errors={"reference": ErrorMap(cloud, errors, "gap")})

        return score

Keyword arguments are the metric's options. Mark with `@memoised` any function of one cloud that is
worth keeping: it then runs once on a reference, however many distorted versions follow. A function
of a pair that several metrics need is marked in the same way.
"""
