"""Cancelling between the input channels of a sound card, as they play."""
