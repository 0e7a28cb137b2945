"""Rules: settings, and the maths that turns an error into a change of weights."""
