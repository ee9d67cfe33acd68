import io
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from quizzes.grading import Key
from quizzes.imports.files import Unreadable
from quizzes.imports.gift import gift_text_of, read_gift


def only(text, language="en"):
    gift = read_gift(text, language)
    assert gift.skipped == []
    [question] = gift.questions
    return question


def weights(question):
    return {option.text: option.weight for option in question.options}


@pytest.mark.parametrize(
    ("text", "kind", "expected"),
    [
        ("Pick {=a#Yes ~b#No ~%25%c ####All}", "single", {"a": 100, "b": 0, "c": 25}),
        ("Pick {~%50%a ~%50%b ~%-100%c}", "multiple", {"a": 50, "b": 50, "c": -100}),
        ("Say {=one =%50%1}", "short_text", {"one": 100, "1": 50}),
        ("Say {one}", "short_text", {"one": 100}),
        ("Count {#=4:0#Yes =%50%5:1 ~#No}", "numeric", {"4": 100, "5": 50}),
        ("Pick {\n=a\n\n~b\n\n}", "single", {"a": 100, "b": 0}),
        (r"Pick {=1\=1 ~\{\#\~\} ~a\\}", "single", {"1=1": 100, "{#~}": 0, "a\\": 0}),
    ],
)
def test_each_kind_is_read_with_its_weights(text, kind, expected):
    question = only(text)
    assert (question.kind, weights(question)) == (kind, expected)


@pytest.mark.parametrize(("word", "truth"), [("T", True), ("FALSE#No", False), ("Vrai", True)])
def test_true_and_false_are_read(word, truth):
    assert only(f"So? {{{word}}}").truth is truth


def test_a_gap_in_a_sentence_is_shown_and_the_title_is_not():
    assert only("::Rivers:: The {=Seine ~Nile} crosses Paris.").text == "The _____ crosses Paris."


def test_html_becomes_text_and_keeps_its_powers():
    question = only("[html]<p>Is 10<sup>2</sup> &gt; 99?</p><script>x</script>{=<b>yes</b> ~no}")
    assert (question.text, list(weights(question))) == ("Is 10^2 > 99?", ["yes", "no"])


def test_a_decimal_comma_in_a_key_is_that_number_and_no_other():
    key = Key([only("Pi? {#3,14:0,01}")])
    assert [key.score({"": each}).score for each in ["3.15", "3", "314"]] == [1, 0, 0]


def test_a_decimal_comma_in_a_weight_counts():
    question = only("Pick {~%33,33%a ~%33,33%b ~%33,33%c ~%-100%d}")
    assert weights(question)["a"] == Decimal("33.33")


def test_a_range_holds_both_its_ends():
    key = Key([only("Between? {#-1..2.5}")])
    assert [key.score({"": each}).score for each in [-1.01, -1, 2.5, 2.51]] == [0, 1, 1, 0]


def test_a_key_that_english_and_french_read_differently_needs_a_french_quiz():
    assert only("Pi? {#3,145}", "fr").options[0].text == "3.145"
    assert "ambiguous" in read_gift("Pi? {#3,145}", "en").skipped[0].reason


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("Discuss. {}", "Essay"),
        ("Match {=a -> b =c -> d}", "Matching"),
        ("Just a remark.", "not a question"),
        ("Open {=a ~b", "braces"),
        ("One {T}\nTwo {F}", "empty line"),
        ("Count {#many}", "not a number"),
        ("Count {#5..1}", "range"),
        ("Count {#1e999..2}", "range"),
        ("Pick {~a ~b}", "add up to 0"),
        ("Pick {~%70%a ~%70%b}", "add up to 140"),
        ("Pick {=a ~%half%b}", "not a weight"),
        ("Pick {=a ~%200%b}", "between -100 and 100"),
        ("Say {=%50%a}", "full credit"),
        ('[html]See <img src\\="a.png"> {T}', "Pictures"),
        ("Pick {=a" + " ~b" * 100 + "}", "at most 100 answers"),
        ("{T}", "needs a text"),
    ],
)
def test_a_skipped_question_is_named_by_line_and_spoils_no_other(text, reason):
    gift = read_gift(f"// Note\n$CATEGORY: x\n\nA {{T}}\n\n// Note\n{text}\n\nB {{F}}", "en")
    assert [question.text for question in gift.questions] == ["A", "B"]
    [skipped] = gift.skipped
    assert skipped.line == 7
    assert reason in skipped.reason


@pytest.mark.parametrize(
    ("text", "warning"),
    [
        ("Product? {=2*3}", "matches any text"),
        ("Pick {~%50%a ~%50%b ~c}", "ticking everything"),
        ("Pick {=2+2=4 ~5}", "Several answers"),
    ],
)
def test_a_risky_question_is_taken_with_a_warning(text, warning):
    gift = read_gift(text, "en")
    assert len(gift.questions) == 1
    assert warning in gift.warnings[0].reason


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_file_reads_the_same_however_notepad_saved_it(encoding):
    file = io.BytesIO("// Été\r\nL’été ? {=œuf}\r\n".encode(encoding))
    question = only(gift_text_of(file))
    assert (question.text, weights(question)) == ("L’été ?", {"œuf": 100})


def test_a_file_past_the_limits_is_refused_whole():
    with pytest.raises(Unreadable, match="at most 500"):
        read_gift("Q {T}\n\n" * 501, "en")
    with pytest.raises(Unreadable, match="larger than 2 MB"):
        gift_text_of(io.BytesIO(b" " * 3_000_000))


@given(st.lists(st.sampled_from([*"{}=~#%:\\\n 1,.-*aT<>", "[html]", "<![", "..", "e999", "\n\n"])))
def test_whatever_is_taken_from_any_text_can_be_graded(pieces):
    text = "".join(pieces)
    gift = read_gift(f"{text}\n\nQ {{{text}}}\n\nQ {{#{text}}}", "en")
    assert gift.questions or gift.skipped
    assert Key(gift.questions).score({"": "1"}).score >= 0
