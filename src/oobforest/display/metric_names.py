"""What metrics are called in a sentence, and what they mean."""

# Each metric's name in a sentence, and how to read it.
_METRICS = {
    "accuracy": ("accuracy", "the share of rows whose class is named rightly; 1 is perfect"),
    "error": ("error rate", "the share of rows whose class is named wrongly; 0 is perfect"),
    "balanced_accuracy": (
        "balanced accuracy",
        "the share of each class that is named rightly, averaged over the classes; 1 is perfect",
    ),
    "log_loss": ("log loss", "a penalty for giving the true class a low probability; 0 is perfect"),
    "brier": ("Brier score", "the mean squared error of the probabilities; 0 is perfect"),
    "roc_auc": (
        "ROC AUC",
        "how often a row of a class is ranked above a row that is not; 0.5 is chance and 1 is perfect",
    ),
    "average_precision": (
        "average precision",
        "how purely the rows of a class gather at the top of the ranking; 1 is perfect",
    ),
    "precision": ("precision", "the share of the rows called a class that really are; 1 is perfect"),
    "recall": ("recall", "the share of a class's rows that are found; 1 is perfect"),
    "f1": ("F1", "a blend of how many of a class are found and how few alarms are false; 1 is perfect"),
    "r2": (
        "R²",
        "the share of the target's variation that is explained; 1 is perfect, and below 0 is worse than "
        "the mean",
    ),
    "mse": ("mean squared error", "the average of each error times itself; 0 is perfect"),
    "rmse": ("RMSE", "a typical error in the target's units, in which large ones count more; 0 is perfect"),
    "mae": ("mean error", "how far off a prediction is on average, in the target's units; 0 is perfect"),
    "concordance": (
        "concordance",
        "how often, of two rows, the one with the earlier event has the higher risk; 0.5 is chance and 1 "
        "is perfect",
    ),
    "integrated_brier": (
        "integrated Brier score",
        "the mean squared error of the survival curves; 0 is perfect",
    ),
}


def metric_name(name: str) -> str:
    """`name` may go on, as in "f1 for 'yes'"."""
    first, space, rest = name.partition(" ")
    return _METRICS.get(first, (first,))[0] + space + rest


def metric_meaning(name: str) -> str | None:
    return _METRICS[name][1] if name in _METRICS else None
