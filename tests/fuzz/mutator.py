"""Seeded damage to bytes, text, JSON and protobuf messages."""

import copy
import json
import random
import re
import warnings

from google.protobuf import json_format

_TOKEN = re.compile(r"[0-9]+|[^\W\d][\w-]*|\s+|.")
_ODD_NUMBERS = [
    *("0", "1", "2", "3", "7", "-1", "-0", "007", "0.5", "1,5", "1e-320", "1e30", "1e308", "1e999", "0x10"),
    *("nan", "inf", "²", "٣", str(2**31), str(2**63), "9" * 30, "9" * 400, "9" * 5000),
]
_ODD_TEXT = [
    *"\"'\\{}[]()<>,;:=#%&*!?|/.-_ \t\n\x00\x07\x0c\x85\u2028é",
    "",
    "null",
    "true",
    "[]",
    "{}",
    "%d",
    "~x",
]
_ODD_VALUES = [
    *(
        None,
        True,
        False,
        -1,
        0,
        1,
        2,
        3,
        2.5,
        1e-320,
        1e308,
        2**31,
        2**63 - 1,
        10**400,
        float("nan"),
        float("inf"),
    ),
    *("", "x", "1", "null", "auto", "/", "\0", "\ud800", "x" * 5000, "$&(/network)&$", "$$(absent)$$"),
    *([], [0], [2, 2, 2], [[2]], [None], [{}], {}, {"a": 1}),
]
_LONG_RUN = 3000  # deeper than Python's recursion limit, and long enough for a backtracking pattern to show


class Mutator(random.Random):
    """Each method picks one of the samples and returns a damaged copy."""

    def binary(self, *samples):
        data = bytearray(self.choice(samples))
        for _ in self._few():
            start, length = self.randrange(len(data) + 1), self.choice([1, 1, 1, 1, 0, 4, len(data)])
            patches = [self.randbytes(1), bytes([self.randrange(8)]), b"\xff" * 9, bytes(self._span(data))]
            data[start : start + length] = self.choice(patches)
        return bytes(data)

    def text(self, *samples, words=()):
        """`words` are further ones that the format knows."""
        text = self.choice(samples)
        for _ in self._few():
            edit = self.choice([self._number, self._like_token, self._any_token, self._any_token, self._line])
            text = "".join(
                edit(_TOKEN.findall(text) or [""], [*words, *_TOKEN.findall(self.choice(samples))])
            )
        return text

    def values(self, *samples):
        """Of nested lists and dicts. The result is one too, but for the rare case that its root is replaced."""
        root = [copy.deepcopy(self.choice(samples))]
        for _ in self._few():
            places = list(_places(root))
            (holder, key), (other, other_key) = self.choice(places), self.choice(places)
            if self.random() < 0.1 and holder is not root:
                del holder[key]
            else:
                holder[key] = copy.deepcopy(self.choice([other[other_key], *self.choices(_ODD_VALUES, k=3)]))
        return root[0]

    def json(self, *samples):
        """Text, with damage to the values or to the syntax."""
        if self.random() < 0.3:
            return self.text(*(json.dumps(sample, indent=1) for sample in samples))
        return json.dumps(self.values(*samples))

    def message(self, sample):
        """A protobuf message that fits its schema, as few damaged bytes would."""
        fields = json_format.MessageToDict(sample)
        while True:
            try:
                with warnings.catch_warnings(action="error"):
                    return json_format.ParseDict(self.values(fields), type(sample)())
            except Exception:  # protobuf has many ways to refuse
                continue

    def _few(self):
        return range(self.choice([1, 1, 1, 2, 3]))

    def _span(self, items):
        start = self.randrange(len(items) + 1)
        return items[start : start + self.choice([0, 1, 3, 30])]

    def _number(self, tokens, _):
        places = [place for place, token in enumerate(tokens) if token.isdigit()]
        tokens[self.choice(places or [0])] = self.choice(_ODD_NUMBERS)
        return tokens

    def _like_token(self, tokens, known):
        """A word for a word or a number for a number, which gets past the syntax."""
        place = self.choice([place for place, token in enumerate(tokens) if token[:1].isalnum()] or [0])
        is_like = str.isdigit if tokens[place].isdigit() else str.isalpha
        tokens[place] = self.choice([token for token in known if is_like(token[0])] or [""])
        return tokens

    def _any_token(self, tokens, known):
        start, length = self.randrange(len(tokens) + 1), self.choice([0, 0, 1, 1, 1, 3, 30, len(tokens)])
        patch = self.choice([self.choice(_ODD_TEXT), "".join(self._span(known))])
        tokens[start : start + length] = [patch[:12] * _LONG_RUN if self.random() < 0.05 else patch]
        return tokens

    def _line(self, tokens, _):
        lines = "".join(tokens).splitlines(keepends=True) or [""]
        start = self.randrange(len(lines))
        lines[start : start + self.choice([0, 1])] = self.choices(lines, k=self.choice([0, 1]))
        return lines


def _places(value):
    for key in value if isinstance(value, dict) else range(len(value)):
        yield value, key
        if isinstance(value[key], dict | list):
            yield from _places(value[key])
