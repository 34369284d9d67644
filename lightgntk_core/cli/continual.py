"""`lightgntk continual`."""


def continual() -> None:
    raise NotImplementedError
