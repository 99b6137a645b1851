import pytest
from hypothesis import given
from hypothesis import strategies as st

from howhard import HowhardError
from howhard.core.errors import as_options
from howhard.core.text import decode_text, decoding

WORDS = [
    ("cp1252", "piñata"),
    ("cp1252", "città"),
    ("cp1252", "Straße Käfer"),
    ("cp1250", "koń"),
    ("cp1251", "кошка собака"),
    ("cp1254", "kuş"),
    ("gbk", "猫 狗"),
    ("gbk", "狗 汽车"),
    ("big5", "貓 狗"),
    ("cp932", "猫 犬 ねこ"),
    ("cp949", "고양이 개"),
    ("mac_roman", "café"),
    ("cp850", "Käfer"),
]


def table(words, times=30):
    return "image,label\n" + "".join(f"{n}.jpg,{word}\n" for n, word in enumerate(words.split() * times))


@pytest.mark.parametrize(("encoding", "words"), WORDS)
def test_a_code_page_is_read_rightly_and_named_or_else_refused(encoding, words):
    data = table(words).encode(encoding)
    try:
        with decoding() as notes:
            outcome = decode_text(data, "t.csv")
    except HowhardError as error:
        outcome = as_options(str(error))
    is_read = outcome == table(words) and "read as" in notes[0]
    assert is_read or ("t.csv, line " in outcome and "--encoding" in outcome)
    with decoding(encoding), decoding() as notes:
        assert decode_text(data, "t.csv") == table(words)
    assert not notes


@pytest.mark.parametrize(
    ("encoding", "words", "name"), [("cp1252", "piñata", "1252"), ("cp1251", "кошка собака", "1251")]
)
def test_every_enclosing_block_hears_of_a_detected_code_page(encoding, words, name):
    with decoding() as outer, decoding() as inner:
        assert decode_text(table(words).encode(encoding), "t.csv") == table(words)
    assert outer == inner
    assert f"Windows-{name}: t.csv" in inner[0]


def test_one_row_in_a_code_page_is_named_and_spoils_no_others():
    with pytest.raises(HowhardError, match=r"t\.csv, line 202: 'x\.jpg,caf\\xe9' is not UTF-8, though"):
        decode_text(table("café", 200).encode() + "x.jpg,café\n".encode("cp1252"), "t.csv")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"])
def test_unicode_stays_unicode_whatever_code_page_is_named(encoding):
    with decoding("gbk"):
        assert decode_text(table("猫 café").encode(encoding), "t.csv") == table("猫 café")


@pytest.mark.parametrize(("encoding", "message"), [("klingon", "Unknown"), ("hex", "Unknown"), ("ascii", "line 2")])
def test_a_wrong_encoding_is_an_error(encoding, message):
    with pytest.raises(HowhardError, match=message), decoding(encoding):
        decode_text(table("é").encode("cp1252"), "t.csv")


@given(st.text(st.characters(categories=["L", "N"]), min_size=1, max_size=20))
def test_utf8_is_never_taken_for_another_encoding(name):
    text = f"image,score\n{name}.jpg,3.5\n"
    assert decode_text(text.encode(), "scores.csv") == text
