"""What a fitted model has learned."""
