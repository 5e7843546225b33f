"""Growing a tree node by node, and many trees on threads."""
