"""Models from recorded input and output."""
