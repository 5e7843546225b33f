"""What a kind of forest predicts: how y is read, stratified, split on and scored."""
