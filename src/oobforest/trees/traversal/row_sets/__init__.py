"""Taking 256 rows at once through the splits that most rows pass, as sets of bits."""
