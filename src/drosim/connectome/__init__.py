"""Who is wired to whom: the graph, its store and selectors."""
