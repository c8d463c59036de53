"""C vector kernels, compiled once per instruction set and chosen at import."""
