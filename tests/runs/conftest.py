from tests.store.conftest import racy, safe, saved

__all__ = ["racy", "safe", "saved"]
