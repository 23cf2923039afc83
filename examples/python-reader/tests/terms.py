"""The terms of a text and of a JSON document, by "Text and JSON indexes"."""

import json
import math
import re
import unicodedata

from gamay_segment.partitions import text_of
from gamay_segment.values import Type

STOP_WORDS = re.compile(
    "a|an|and|are|as|at|be|but|by|for|if|in|into|is|it|no|not|of|on|or|such|than|that|the|their|then|there|these|they"
    "|this|those|to|was|will|with"
)
# A word, over a string with one letter for the class of each character. Punctuation stands for itself.
WORD = re.compile(r"Im*|(?:Km*)+|(?:Lm*[.'’:·](?=L)|Dm*[.'’,;](?=D)|[LD_]m*)+")


def class_of(character):
    # Python has no table of scripts. Names tell them for all but a few signs.
    name, category = unicodedata.name(character, ""), unicodedata.category(character)
    if re.match("CJK (UNIFIED|COMPATIBILITY) IDEOGRAPH|HIRAGANA|IDEOGRAPHIC (ITERATION|NUMBER)", name):
        return "I"
    if re.match("(HALFWIDTH )?KATAKANA (LETTER|ITERATION)", name) or character == "\u30fc":
        return "K"
    return {"L": "L", "M": "m"}.get(category[0], "D" if category == "Nd" else character)


def text_terms(text):
    return (word.encode() for word in words(text) if not STOP_WORDS.fullmatch(word))


def stop_words(text):
    return (word.encode() for word in words(text) if STOP_WORDS.fullmatch(word))


def words(text):
    classes = "".join(map(class_of, text))
    position = 0
    while word := WORD.search(classes, position):
        position = min(word.end(), word.start() + 255)
        term = "".join(character.lower()[0] for character in text[word.start() : position])
        if term.strip("_"):
            yield term


def json_terms(text):
    def number(written):
        return text_of(Type.DOUBLE, float(written)).decode() if math.isfinite(float(written)) else written

    try:
        document = json.loads(text, parse_int=str, parse_float=number, object_pairs_hook=tuple)
    except (json.JSONDecodeError, RecursionError):
        return []
    return list(leaves(document, b"")) if depth(document) <= 300 else []


def depth(value):
    members = [member for _, member in value] if isinstance(value, tuple) else value if isinstance(value, list) else []
    return 1 + max(map(depth, members), default=0)


def leaves(value, path):
    if isinstance(value, tuple):
        for key, member in value:
            if "\0" not in key and "\1" not in key:
                yield from leaves(member, path + b"." + key.encode())
    elif isinstance(value, list):
        for element in value:
            yield from leaves(element, path + b"\1")
    elif value is not None and len(path) <= 255:
        yield path + b"\0" + (value if isinstance(value, str) else json.dumps(value)).encode()
