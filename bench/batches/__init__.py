from .case import Case, Maker, row

__all__ = ["Case", "Maker", "row"]
