"""A fit in progress, the fitted forest or bagging model, and its out-of-bag results."""
