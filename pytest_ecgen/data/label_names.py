"""Classification of label columns by name."""

import re
from collections.abc import Iterable

_ID_WORDS = {"id", "ids", "idx", "index", "file", "filename", "fname", "path", "record", "unnamed"}
_ID_NAMES = re.compile(r"(ecg|patient|subject|exam|study|record|sample)(id)?|name|recording")
_INDEX_NAMES = re.compile(r"idx|index|unnamed\d*|indexlevel\d+|n|no|sample(s|no|number|index|idx)?")
_FOLD_WORDS = {"fold", "split"}
_NON_CLASS_WORDS = _FOLD_WORDS | {"seed", "date", "time", "age", "height", "weight"}
_HEART_RATE = re.compile(
    r"(target|requested|mean)?(hr|heartrate|ventricularrate|ventrate|bpm)(bpm)?"
)
_CLASS_NAMES = {"label", "labels", "class", "y", "dx"}
_LABEL_WORDS = {"target", "diagnosis", "diagnoses", "rhythm", "category", "codes", "classes"}
_LABEL_WORDS |= {"sex", "gender", "age", "cond"} | _CLASS_NAMES | _FOLD_WORDS


def split_words(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())


def find_column(names: Iterable[str], name: str) -> str | None:
    """Return the one of `names` that equals `name`, ignoring case and word separators."""

    def get_key(text: str) -> str:
        return re.sub(r"[\s_]", "", text).casefold()

    matches = [candidate for candidate in names if get_key(candidate) == get_key(name)]
    return name if name in matches else next(iter(matches), None)


def is_class_name(name: str) -> bool:
    return bool(_CLASS_NAMES & set(split_words(name)))


def is_label_column(name: str) -> bool:
    """Return whether a column or array beside the signals describes their recordings."""
    return bool(_LABEL_WORDS & set(split_words(name)) or find_heart_rate_column([name]))


def is_id_column(name: str) -> bool:
    words = split_words(name)
    if is_class_name(name):
        return False
    return bool(_ID_WORDS & set(words) or _ID_NAMES.fullmatch("".join(words)))


def is_index_column(name: str) -> bool:
    """Return whether `name` can denote a row counter."""
    return name == "#" or bool(_INDEX_NAMES.fullmatch("".join(split_words(name))))


def find_fold_column(names: Iterable[str]) -> str | None:
    """Return the first name that denotes a fold, or else a split."""
    words = {name: split_words(name) for name in names}
    return next((name for key in sorted(_FOLD_WORDS) for name in words if key in words[name]), None)


def find_heart_rate_column(names: Iterable[str]) -> str | None:
    """Return the first name that denotes a heart rate."""
    return next((name for name in names if _HEART_RATE.fullmatch("".join(split_words(name)))), None)


def get_class_columns(names: Iterable[str]) -> list[str]:
    """Return `names` without ids, file names, folds, dates, ages and heart rates."""

    def is_class(name: str) -> bool:
        words = set(split_words(name))
        non_class_words = _NON_CLASS_WORDS & words and not words & {"group", "class"}
        return not (non_class_words or is_id_column(name) or find_heart_rate_column([name]))

    return list(filter(is_class, names))
