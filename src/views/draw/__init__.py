"""A Graph as a Graphviz drawing. Nothing here imports torch."""
