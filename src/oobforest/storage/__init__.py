"""Files: the tables that users bring, the model file, and other libraries' formats."""
