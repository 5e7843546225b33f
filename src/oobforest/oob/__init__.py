"""Out-of-bag results. Each is a fold over pairs of a bag and the prediction of its member."""
