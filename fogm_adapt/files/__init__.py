"""Audio and table files: bytes to arrays and back."""
