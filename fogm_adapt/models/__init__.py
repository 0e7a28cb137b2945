"""Linear models of a plant."""
