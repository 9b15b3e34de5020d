"""Reading order, on pages that are typed here. Two spaces part lines, and dashes are a rule.

Each line that matters has a number, and the numbers must come out in order.
"""

import re

import cv2
import numpy as np
import pytest

from ndbridge.ocr.layout.order import reading_order
from ndbridge.ocr.strips import Strip

HEIGHT, PITCH, LETTER = 20, 26, 9.5

PAGES = {
    "a header and a footer around two columns": """
#1 Journal of Wells                                         #2 7

#3 Little by little the village   #8 who came for the autumn fair
filled with visitors, who came    and stayed until the first snow
#4 for the autumn fair, and       had closed the road over the
stayed until the first snow.      #9 pass.

#5 Rainfall was high in June,     #10 The wells are full again, so
and the wells are full again,     that the mill can run by night
#6 so that the mill can run by    as well as by day, which it has
#7 night and by day.              #11 not done for years.



#12 Printed in May
""",
    "headings over two and three columns": """
                 #1 A Heading That Spans the Page
#2 Little by little the village   #4 who came for the autumn fair
filled with visitors, who came    and stayed until the first snow
for the autumn fair, and stayed   had closed the road over the
#3 until the first snow.          #5 pass for the winter.

#6 What follows
#7 A paragraph that runs right across the page, and so ends both.

#8 Rainfall was high   #10 and the wells are   #12 so that the mill
in June, and all of    full again, so that     can run by night as
#9 the wells filled.   #11 the mill can run.   #13 well as by day.
""",
    "a heading over two of three columns": """
#1 A Heading Over Only the First Two Columns   #6 so that the mill
#2 Rainfall was high   #4 and the wells are    can run by night as
in June, and all of    full again, so that     well as by day, and
the wells were full    the mill can run all    grind all the wheat
#3 within one week.    #5 day and night.       #7 of the valley.
""",
    "a short last column": """
#1 Little by little the village   #4 who came for the autumn fair
filled with visitors, who came    #5 and stayed.
for the autumn fair, and stayed
#2 until the first snow.

Rainfall was high in June, and
#3 the wells are full again.
""",
    "columns of whole sentences": """
#1 The office closes early.       #4 Tickets are sold at the door.
All bills are due in May.         The lamp blinks three times.
#2 Our driver called twice.       #5 Each sample was weighed.
#3 The hall is being painted.     #6 Visitors may borrow books.
""",
    "a table inside a column": """
#1 Little by little the village   #8 who came for the autumn fair
filled with visitors, who came    and stayed until the first snow
for the autumn fair, as below:    had closed the road over the
#2 May       #3 12                pass, so that the mill can run
#4 June      #5 340               by night as well as by day, and
#6 July      #7 56                #9 grind all the wheat.
""",
    "a table under columns": """
#1 Little by little the village   #3 who came for the autumn fair
filled with visitors, who came    and stayed until the first snow
for the autumn fair, and stayed   had closed the road over the
#2 until the first snow.          #4 pass for the winter.

#5 Oak      #6 12                 #7 North     #8 4.50
#9 Elm      #10 3                 #11 South    #12 1.25
#13 Ash     #14 7                 #15 West     #16 9.00
""",
    "an invoice": """
#1 Description                          #2 Count     #3 Price
#4 Steel bolts with washers, zinc       #6 12        #7 4.50
#5 plated, in a box
#8 Copper wire on a wooden reel         #9 3         #10 18.00
#11 Oak boards, planed on one side      #12 40       #13 7.25
                                        #14 Tax      #15 2.10
                                        #16 Total    #17 31.85
""",
    "a form": """
#1 Name of the customer:       #2 Margaret Anne Williams
#3 Address for the invoice:    #4 12 Harbour Road, Northam
#5 Way of sending the goods:   #6 By rail, and then by van
""",
    "terms and what they mean": """
#1 queue      #2 How many calls may wait while all of the
              #3 model's threads are busy with others.
#4 timeout    #5 The seconds that a call may take, with
              #6 the time that it has waited.
#7 workers    #8 How many processes run the model.
""",
    "a grid whose cells wrap": """
-----------------------------------------------------------------
#1 Unit         #3 What the first trial      #6 What the second one
#2 name         #4 showed, once the valve    #7 showed a week later
                #5 had been turned round
-----------------------------------------------------------------
#8 Pump         #9 It ran for six hours      #11 It ran all day and
                #10 and then stopped         #12 all of the night
-----------------------------------------------------------------
#13 Fan         #14 No fault at all          #15 No fault either
-----------------------------------------------------------------
""",
    "a table with three rules": """
--------------------------------------
#1 Wood       #2 Place       #3 Use
--------------------------------------
#4 Oak        #5 North       #6 Floors
#7 Elm        #8 South       #9 Boats
#10 Ash       #11 West       #12 Tools
--------------------------------------
#13 Yew       #14 East       #15 Bows
""",
    "a caption beside the text": """
                     #2 Little by little the village filled with
                     visitors, who came for the autumn fair, and
                     #3 stayed until the first snow had closed
#1 The old mill.     the road over the pass, so that the mill
#4 can run by night as well as by day, and grind all the wheat.
""",
}


def level(z):
    return z


def slanted(z):
    return z * np.exp(2.4j)


def from_aside(z):
    return z / (1 + 2e-4 * z.imag + 1.5e-4 * z.real)


def read(typed, view=level, letters=str):
    page, lines, y = np.full((2000, 2000, 3), 255, "u1"), [], 0
    for row in typed.splitlines():
        is_rule = row.startswith("--")
        for found in re.finditer(r"\S+(?: \S+)*", row):
            ends = np.array(found.span()) * LETTER + 1j * (y - is_rule * PITCH / 3)
            start, end = view(ends) + (1000 + 1000j)
            if is_rule:
                cv2.line(page, *((round(z.real), round(z.imag)) for z in (start, end)), [0] * 3)
            else:
                way, text = (end - start) / abs(end - start), found[0]
                strip = Strip((start + end) / 2, way, abs(end - start), HEIGHT)
                number = re.match(r"#(\d+) ", text)
                lines.append((strip, letters(text[number.end() :] if number else text), number))
        y += PITCH / 3 if is_rule else PITCH
    lines = [lines[at] for at in np.random.default_rng(0).permutation(len(lines))]
    direction = view(np.array(1 + 0j)) / abs(view(np.array(1 + 0j)))
    rows = reading_order(page, complex(direction), [line[:2] for line in lines])
    assert sorted(at for row in rows for at in row) == list(range(len(lines)))
    return [[int(lines[at][2][1]) for at in row if lines[at][2]] for row in rows]


@pytest.mark.parametrize("view", [level, slanted, from_aside])
@pytest.mark.parametrize("name", PAGES)
def test_lines_come_in_reading_order(name, view):
    numbers = [number for row in read(PAGES[name], view) for number in row]
    assert numbers == list(range(1, PAGES[name].count("#") + 1))


def test_a_row_of_a_table_is_one_row():
    assert read(PAGES["an invoice"])[:3] == [[1, 2, 3], [4, 5, 6, 7], [8, 9, 10]]


def test_hebrew_begins_at_the_right():
    def hebrew(text):
        return re.sub("[A-Za-z]", "א", text)

    assert read(PAGES["a table with three rules"], letters=hebrew)[0] == [3, 2, 1]
    rows = read(PAGES["columns of whole sentences"], letters=hebrew)
    assert [number for row in rows for number in row] == [4, 5, 6, 1, 2, 3]


@pytest.mark.parametrize("seed", range(20))
def test_lines_strewn_at_random_are_each_read_once(seed):
    random, page = np.random.default_rng(seed), np.full((500, 500, 3), 255, "u1")
    lines = [
        (
            Strip(complex(x, y), np.exp(1j * turn**5), length, height),
            "word " * int(length // 40 + 1),
        )
        for x, y, turn, length, height in random.uniform(
            [0, 0, -1.2, 5, 5], [500, 500, 1.2, 200, 30], (1 + 3 * seed, 5)
        )
    ]
    rows = reading_order(page, 1, lines)
    assert sorted(at for row in rows for at in row) == list(range(len(lines)))
