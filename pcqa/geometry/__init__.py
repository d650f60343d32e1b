"""The neighbour engine and what is built directly on it."""
