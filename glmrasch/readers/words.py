"""What the name of a column or a row says about it."""

import re


def _set(text: str) -> frozenset[str]:
    return frozenset(text.split())


_PERSONS = (
    "person student candidate examinee respondent participant subject pupil user learner case"
)
IDS = _set("id pid sid uid userid idstud entry " + _PERSONS) | {
    word + ending for word in _PERSONS.split() for ending in ("id", "no", "number", "code", "label")
}
NAMES = _set("name names fullname studentname nom nombre naam label no nr row rownames index email")
GROUPS = _set("female male woman man girl boy treatment treated control urban rural")
COVARIATES = GROUPS | _set(
    "sex gender isfemale ismale sexe sexo geschlecht genero "
    "age grade class school teacher site cohort country region language ethnicity race minority "
    "group grp condition arm booklet form version wave "
    "ell esl iep ses frl migrant immigrant native "
    "education educ edu income semester department institution "
    "comment comments note notes remark remarks"
)
# One person has one of each, so rows that differ in it are different persons.
HOMES = _set("school class group site cohort country region department institution sex gender")
# A column of 0 and 1 with such a name is asked about, whatever stands beside it.
FLAGS = _set("filter flag late pass passed fail failed complete completed finished consent absent")
_TELLING = _set("sex gender female male age ses race ethnicity school group treatment booklet")
TOTALS = _set(
    "total totals sum score totalscore totalpoints totalmarks sumscore rawscore summe gesamt"
)
COUNTS = _set("count counts freq frequency n obs observed cases persons anzahl")
WEIGHTS = _set("weight weights wt wgt")
# "Max" alone is also a name.
_SUMMARIES = _set(
    "total totals grandtotal sum summe gesamt mean average maximum points marks outof possible "
    "overallaverage groupaverage classaverage"
) | {
    phrase
    for bound in ("max", "maximum", "total", "possible", "available")
    for unit in ("points", "marks", "mark", "score")
    for phrase in (bound + unit, unit + bound)
}
# No person's name holds one of these.
SUMMARY = re.compile(r"(?<!\S)((sub)?totals?|average|median|maximum|minimum)(?![^\s:])", re.I)
_KEYS = _set("key answerkey scoringkey answers correct correctanswer correctanswers solution")
SCORED = _set("score scored points marks correct iscorrect accuracy acc")
OUTCOMES = _set("winner loser won")
YES = _set("yes y ja oui si sí sim right correct pass passed")
NO = _set("no n nein nee non não wrong incorrect fail failed")
# Numbers that conventionally mean not answered. No other number is ever advised away.
MISSING_CODE = re.compile(r"-\d+|[89]|77+|88+|9+[6-9]")

ITEMS = _set("item itemid itemname itemlabel question questionid problem problemid task variable")
RESPONSES = _set("response resp correct iscorrect answer outcome result score value y x")


def word(name: str) -> str:
    """A name without case, spaces or punctuation: 'Student ID' is 'studentid'."""
    return re.sub(r"[\W_]+", "", name.casefold())


def names_a_summary(label: str) -> bool:
    return word(label) in _SUMMARIES


def names_a_key(label: str) -> bool:
    """'key' and 'KEY B', but not 'Keys' or 'Key, John'."""
    return word(label) in _KEYS or bool(
        re.fullmatch(r"(answer[ _]?)?key([ _-]+\w{1,2}|\d)", label, re.I)
    )


def names_a_covariate(name: str) -> bool:
    """'age', and also 'gender_f' or 'Sex (0 = m)', but not 'group1' or a sentence."""
    bare = re.sub(r"[(\[].*", "", name)
    parts = [part.casefold() for part in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", bare)]
    if word(bare) in COVARIATES or word(bare).endswith(("sex", "gender", "female")):
        return True
    return len(parts) <= 3 and stem(bare) is None and not _TELLING.isdisjoint(parts)


def stem(name: str) -> str | None:
    """What 'Q1' and 'Q12b' share: the text before the number. Other names have no stem."""
    number = re.search(r"\d", name)
    return name[: number.start()].casefold() if number else None
