"""The examples in the package's docstrings get an empty home, as every test does."""

from tests.conftest import home  # noqa: F401
