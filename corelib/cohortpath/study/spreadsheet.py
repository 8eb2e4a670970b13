"""CSV in which users' text cannot become a spreadsheet formula."""

import pandas as pd

_FORMULA = r"\s*[-+=@]|[\t\n]"
_NUMBER = r"[-+](?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?|-inf"


def to_csv(frame: pd.DataFrame) -> bytes:
    """The table without its index. Text that starts like a formula gets a leading apostrophe."""
    safe = pd.DataFrame({place: _as_text(each) for place, (_, each) in enumerate(frame.items())})
    safe.columns = pd.Index(_as_text(pd.Series(headings(frame), dtype=object)))
    return safe.to_csv(index=False, lineterminator="\n").encode(errors="replace")


def headings(frame: pd.DataFrame) -> list[str]:
    """The column names as text, with those of several levels joined."""
    return [
        " ".join(map(str, name)).strip() if isinstance(name, tuple) else str(name)
        for name in frame.columns
    ]


def _as_text(column: pd.Series) -> pd.Series:
    column = column.reset_index(drop=True)
    if pd.api.types.is_numeric_dtype(column):
        return column
    # The csv module does not quote a lone carriage return, which would start a new row.
    text = column.astype("string").str.replace(r"\r\n?", "\n", regex=True)
    risky = text.str.match(f"(?:{_FORMULA})", na=False)
    risky &= ~text.str.fullmatch(f"(?:{_NUMBER})", na=False)
    return text.mask(risky, "'" + text)
