"""A number or a date as its cell displays it, for the usual Excel formats. Others are refused, never guessed at."""

import re
from datetime import date, datetime, time, timedelta
from decimal import ROUND_HALF_UP, Context, Decimal

_TOKEN = re.compile(r'"[^"]*"|[\\_*].|\[[^\]]*\]|AM/PM|y+|m+|d+|h+|s+|.', re.IGNORECASE | re.DOTALL)
_COLOUR = re.compile(r"\[(black|blue|cyan|green|magenta|red|white|yellow|color ?\d+)\]", re.IGNORECASE)
_NUMBER = re.compile(r"(?P<whole>[#0,]*[#0])?(\.(?P<fraction>0*#*))?")
# Excel shows these two in the reader's own locale, so no file says how they were typed.
_LOCAL_DATES = {"mm-dd-yy": "yyyy-mm-dd", "m/d/yy h:mm": "yyyy-mm-dd hh:mm"}
_DATE_CODES = {"yy": "%y", "yyyy": "%Y", "mmm": "%b", "mmmm": "%B", "ddd": "%a", "dddd": "%A", "am/pm": "%p"}


def displayed(value: object, code: str) -> str:
    """Raises ValueError for a format that is not read."""
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int | float):
        return _number(Decimal(f"{value:.15g}"), code)
    if isinstance(value, time):
        value = datetime.combine(date(1900, 1, 1), value)
    if isinstance(value, date):
        moment = value if isinstance(value, datetime) else datetime.combine(value, time())
        return _date(moment, _sections(_LOCAL_DATES.get(code, code))[0])
    if isinstance(value, timedelta):
        raise ValueError(code)
    return str(value)


def _sections(code: str) -> list[list[str]]:
    sections: list[list[str]] = [[]]
    if len(code) > 255:
        raise ValueError(code)
    for token in _TOKEN.findall(code):
        if token == ";":
            sections.append([])
        elif not _COLOUR.fullmatch(token):
            sections[-1].append(token)
    return sections


def _literal(token: str) -> str:
    if token[0] in '"\\':
        return token[1:].removesuffix('"' if token[0] == '"' else "")
    if token[0] in "_*?":  # padding
        return ""
    if token.startswith("[$"):
        return token[2:-1].partition("-")[0]
    if token[0] == "[" or token == "@" or (token.isascii() and token.isalnum()):
        raise ValueError(token)
    return token


def _number(value: Decimal, code: str) -> str:
    if not value.is_finite():
        raise ValueError(code)
    if code.lower() in ("general", "@"):
        if abs(value) >= 10**15:  # Excel has already replaced the digits after the fifteenth
            raise ValueError(code)
        return f"{value:f}"
    sections = _sections(code)
    index = 1 if value < 0 and sections[1:] else 2 if value == 0 and sections[2:] else 0
    tokens, sign = sections[index], "-" * (value < 0 and index == 0)
    places = [position for position, token in enumerate(tokens) if token in ("0", "#")]
    if "/" in tokens and "?" in tokens:
        raise ValueError(code)
    if not places:
        return "".join(map(_literal, tokens))
    start, end = places[0] - (tokens[places[0] - 1 : places[0]] == ["."]), places[-1] + 1
    if not (shape := _NUMBER.fullmatch("".join(tokens[start:end]))) or tokens[end : end + 1] == [","]:
        raise ValueError(code)
    digits = _digits(abs(value) * 100 ** tokens.count("%"), shape["whole"] or "", shape["fraction"] or "")
    return sign + "".join(map(_literal, tokens[:start])) + digits + "".join(map(_literal, tokens[end:]))


def _digits(value: Decimal, whole: str, fraction: str) -> str:
    rounded = value.quantize(Decimal(1).scaleb(-len(fraction)), ROUND_HALF_UP, Context(prec=1200))
    before, _, after = f"{rounded:f}".partition(".")
    before = before.lstrip("0").zfill(whole.count("0"))
    if "," in whole:
        before = re.sub(r"\B(?=(\d{3})+$)", ",", before)
    return f"{before}.{after.rstrip('0').ljust(fraction.count('0'), '0')}" if fraction else before


def _date(moment: datetime, tokens: list[str]) -> str:
    codes = [token.lower() for token in tokens]
    hour = (moment.hour % 12 or 12) if "am/pm" in codes else moment.hour
    units = [(index, code[0]) for index, code in enumerate(codes) if code[0] in "ymdhs"]
    # A format can name its language. Names of months and days are written here in English only.
    foreign = any(code.startswith("[$-") and not re.search(r"09\]|-en\b", code) for code in codes)
    if any(code.startswith(("[$-f", "[$-x-sys")) for code in codes) or (
        foreign and any(code in ("mmm", "mmmm", "ddd", "dddd") for code in codes)
    ):
        raise ValueError(tokens)
    parts = []
    for index, (token, code) in enumerate(zip(tokens, codes, strict=True)):
        if code in _DATE_CODES:
            parts.append(moment.strftime(_DATE_CODES[code]))
        elif code[0] in "mdhs" and len(code) <= 2:
            before = next((unit for at, unit in reversed(units) if at < index), "")
            after = next((unit for at, unit in units if at > index), "")
            minute_or_month = moment.minute if before == "h" or after == "s" else moment.month
            number = {"m": minute_or_month, "d": moment.day, "h": hour, "s": moment.second}[code[0]]
            parts.append(str(number).zfill(len(code)))
        else:
            parts.append(_literal(token))
    return "".join(parts)
