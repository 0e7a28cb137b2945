"""The compiled core: states in one buffer, vector maths, and the sample loop."""
