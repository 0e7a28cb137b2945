"""The compiled halves of the time-domain structures: they make regressors from samples."""
