"""Compare what an example prints with what it shows, taking decimals as numbers."""

import doctest
import re
from decimal import Decimal

# Not part of a name or a version, and not cut short by an ellipsis. Padding goes with the number,
# because a sign changes it.
DECIMAL = re.compile(r" ?(?<![-−\w.])([-+−]?\d+(?:\.\d*(?:e[-+]?\d+)?|e[-+]\d+))(?!\w|\.[\d.]) ?")


class NumberChecker(doctest.OutputChecker):
    """Runs of white space are alike and `...` is any text, as with doctest's options for them."""

    def check_output(self, want, got, optionflags):
        if super().check_output(want, got, optionflags):
            return True
        want, got = (" ".join(text.replace("<BLANKLINE>", "").split()) for text in (want, got))
        patterns = [pattern_of(piece) for piece in re.split(r"(?<=\.\.\.)", want)]
        position = 0
        for number, (pattern, shown) in enumerate(patterns):
            ending = r"\Z" if number == len(patterns) - 1 else ""
            match = re.compile(pattern + ending).match
            starts = range(position, len(got) + 1) if number else [0]
            matches = filter(None, (match(got, start) for start in starts))
            found = next((m for m in matches if all(map(agree, shown, m.groups()))), None)
            if not found:
                return False
            position = found.end()
        return True


def pattern_of(piece):
    """A pattern for the text up to an ellipsis, with a group for each decimal; and the decimals."""
    parts = DECIMAL.split(piece)
    parts[-1] = parts[-1].removesuffix("...")
    return DECIMAL.pattern.join(map(re.escape, parts[::2])), parts[1::2]


def agree(*texts):
    """Equal, or one apart in the last digit that either prints.

    Python prints a whole number with a decimal whatever it was rounded to, so 1.0 is not 1.1.
    """
    first, second = numbers = [Decimal(text.replace("−", "-")) for text in texts]
    last_digit = min(number.as_tuple().exponent for number in numbers)
    if last_digit >= -1 and any(number % 1 == 0 for number in numbers):
        return first == second
    return abs(first - second) <= Decimal(10) ** last_digit
