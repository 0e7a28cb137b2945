"""Fair comparisons of rules."""
