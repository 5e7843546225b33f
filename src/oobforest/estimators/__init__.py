"""The scikit-learn classes, and the running of their members."""
