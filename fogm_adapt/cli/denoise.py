def denoise() -> None:
    raise NotImplementedError
