"""Whatever is done to a file, the parsers give responses or a RaschError."""

import os
import random

import pytest

import glmrasch as gr

ROUNDS = int(os.environ.get("GLMRASCH_FUZZ_ROUNDS", "150"))
SAMPLES = {
    "winsteps": (
        "&INST\nNI=3\nITEM1=4\nNAME1=1\nNAMELEN=2\nXWIDE=1\nCODES=AB\nKEY1=ABA\n"
        "ISGROUPS=*\n1 0\n*\n&END\na\nb\nc\nEND NAMES\np1 ABB\np2 B.A\np3 AAA\n",
        {},
    ),
    "winsteps model": (
        '&INST NI=3, ITEM1=4\nCOD="01+\n+2 "\nNEW=210X ; note\nMISSING-SCORED=-1\nGROUPS=AAB\n'
        "IAFILE=*\n1-2 .5\n*\nSAFILE=*\n1 0 0\n1 1 -1\n1 2 1\n*\nSTKEEP=N\nUSCALE=1\n"
        "&END\na\nb\nc\nEND NAMES\np1 012\np2 2 1\np3 120\n",
        {},
    ),
    "ratings": (
        "id,Q1,Q2,Q3,Essay\nx,1,3,2,6\ny,2,,1,0\nz,3,1,1,4\n",
        {"categories": "Q1:Q3=1:3;Essay=scores", "reverse": "Q2", "exclude": "Q3"},
    ),
    "forms": ("id,form,a,b\nkey,1,A,B|C\nkey 2,2,B,A\nx,1,A,C\ny,2,D,A\n", {"form": "form"}),
    "raters": (
        "id,rater,a,b\nx,r,1,2\nx,s,0,1\ny,r,2,2\ny,r,1,0\n",
        {"facets": "rater", "attempt": "last", "categories": "scores"},
    ),
    "items in rows": ("item,x,y,z\na,1,0,1\nb,0,1,1\nc,1,1,0\n", {"rows": "items"}),
    "long ratings": (
        "id,item,value\n1,a,low\n1,b,high\n2,a,mid\n2,a,low\n2,b,low\n",
        {"categories": "low,mid,high", "attempt": "first", "exclude": "b"},
    ),
    "strings": ("id,responses,sex\n007,0110,f\n008,1.01,m\n009,1100,f\n", {}),
    "keyed strings": ("2513 101\n2943 102\n1513 103\n", {"key": "2513"}),
    "fixed": ("p1 011\np2 1 0\np3 110\n", {"positions": "id 1-2 responses 4-6"}),
    "wide": ('Quiz\n"id";"a";"b";age\nx;1;0;9,5\ny;0;;10\nz;1;1;9\n', {}),
    "key row": ("name,a,b\nkey,A,B\nx,A,C\ny,D,B\n", {}),
    "patterns": ("a,b,count\n0,1,4\n1,0,12\n1,1,3\n", {}),
    "long": ("person,item,response,age\n1,a,1,9\n1,b,0,9\n2,a,0,8\n2,b,1,8\n", {}),
}
PIECES = [
    *"01 9+|:2,;\t\n\r\"'=*&.-é²٣\0\ufeff\u2028",
    *(
        "\n\n",
        "NI=",
        "IAFILE=",
        "key",
        "total",
        "DATA=",
        "XWIDE=3\n",
        "&END\n",
        "END NAMES\n",
        "99999999999999999999",
        "1e999",
    ),
]


def mutated(text, rng):
    for _ in range(rng.randint(1, 4)):
        at = rng.randrange(len(text) + 1)
        end = at + rng.choice([0, 0, 1, 1, 3, 12, len(text)])
        text = text[:at] + rng.choice([*PIECES, "", "", text[at:end] * 2]) + text[end:]
    return text


def test_options_raise_only_rasch_errors(saved):
    text, options = SAMPLES["ratings"]
    path, rng, refused = saved(text), random.Random(0), 0
    for name in [*options] * ROUNDS:
        try:
            gr.read(path, **{**options, name: mutated(options[name], rng)})
        except gr.RaschError:
            refused += 1
    assert 0 < refused < len(options) * ROUNDS


@pytest.mark.parametrize("sample", SAMPLES)
def test_only_rasch_errors(saved, sample):
    text, options = SAMPLES[sample]
    rng, refused = random.Random(sample), 0
    for _ in range(ROUNDS):
        content = mutated(text, rng)
        try:
            gr.read(saved(content), **options)
        except gr.RaschError:
            refused += 1
        except Exception as error:
            error.add_note(repr(content))
            raise
    assert 0 < refused < ROUNDS
