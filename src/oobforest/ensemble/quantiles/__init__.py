"""The whole distribution of a numeric target: quantiles and prediction intervals."""
