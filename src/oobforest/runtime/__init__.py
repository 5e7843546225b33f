"""Threads, working memory, progress bars and safe writes."""
