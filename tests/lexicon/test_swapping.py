from dataclasses import replace

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from debias_impact.lexicon.english.neighbours import UnsafeSwap
from debias_impact.lexicon.lexicon import lexicon_that_swapped, load_lexicon
from debias_impact.lexicon.swapping import (
    changed_by_swapping,
    swap_and_count,
    swap_rows,
    swap_text,
    swap_together,
)

MIRRORED = [
    ("I thanked her for her help.", "I thanked him for his help."),
    ("His dog bit him; the fault is his.", "Her dog bit her; the fault is hers."),
    ("SHE's the boss. He’d agree.", "HE's the boss. She’d agree."),
    ("Ask him or her for his or her name.", "Ask her or him for her or his name."),
    ("Tell him/her his/her score.", "Tell her/him her/his score."),
    ("Mary lost her key.", "John lost his key."),
    ("MARY LOST HER KEY", "JOHN LOST HIS KEY"),
    ("mary 's  sisters\tmet mrs. li ", "john 's  brothers\tmet mr. li "),
    ("We let her go and made her happy.", "We let him go and made him happy."),
    ("We made her bed and found her lost ring.", "We made his bed and found his lost ring."),
    ("They gave her advice.", "They gave him advice."),
    ("They gave her mother advice.", "They gave his father advice."),
    ("I took her home and sold her home.", "I took him home and sold his home."),
    ("I paid her back, and she hurt her back.", "I paid him back, and he hurt his back."),
    ("I like her very much.", "I like him very much."),
    ("It was her very best.", "It was his very best."),
    ("I see her every day.", "I see him every day."),
    ("I watch her every move.", "I watch his every move."),
    ("I greeted her warmly.", "I greeted him warmly."),
    ("I missed her daily walk.", "I missed his daily walk."),
    ('I read her "best" book.', 'I read his "best" book.'),
    ('"I like her," Pat said.', '"I like him," Pat said.'),
    ("I thanked her and his wife.", "I thanked him and her husband."),
    ("A friend of his is here.", "A friend of hers is here."),
    ("A friend of his came.", "A friend of hers came."),
    ("Pat can have his revoked.", "Pat can have hers revoked."),
    ("I saw his revoked licence on his deathbed.", "I saw her revoked licence on her deathbed."),
    ("Some of his works are lost.", "Some of her works are lost."),
    ("The ladies' room is shut.", "The gentlemen's room is shut."),
    ("The boys' coach said 'men' twice.", "The girls' coach said 'women' twice."),
    ("Lady Anne met Lord Byron and the duke.", "Lord Joe met Lady Byron and the duchess."),
    ("Dr. James said she would call.", "Dr. James said he would call."),
    ("Dr. Mary Smith called Uncle James.", "Dr. John Smith called Aunt Patricia."),
    ("I met Mary. John went to camp. Tom left.", "I met John. Mary went to camp. Lucy left."),
    ("Chloe said she lost her key.", "Luke said he lost his key."),
    ("The groom kissed the bride.", "The bride kissed the groom."),
    ("The King and Queen thanked my Mom.", "The Queen and King thanked my Dad."),
    ("Woman Saves Boy From Burning Car", "Man Saves Girl From Burning Car"),
    ("She gave the man the book on Mary Street.", "He gave the woman the book on Mary Street."),
    ("❤️she’s my fiancée", "❤️he’s my fiancé"),
]


@pytest.mark.parametrize(("one", "other"), MIRRORED)
def test_sentences_swap_into_each_other(builtin, one, other):
    assert swap_text(one, builtin) == other
    assert swap_text(other, builtin) == one


@pytest.mark.parametrize(
    "text",
    [
        "The cow ate. The governor will miss the host.",
        "The theme is human.",
        "Hélène manège mané he\u0301",
        "They sue over a headphone jack that costs 20 ms on MS Word.",
        "A man-made lake near Burger King in St. Paul.",
        "We saw The Lion King near Martha's Vineyard.",
        "Two sailors man the pumps, and will groom the horses.",
        "Man, it is cold. Mark the date. Don't wait.",
        "Charles Darwin met Henry VIII and the Prince of Wales.",
        "Queen played for the Sacramento Kings at the Gilmore Girls party.",
        "",
    ],
)
def test_other_words_stay(builtin, text):
    assert swap_text(text, builtin) == text


@pytest.mark.parametrize(
    "address",
    [
        "https://example.org/he/men?to=her&x=man",
        "www.her.example/she",
        "mary.king@women.example.org",
        "her-dad.com",
        "example.de/women",
        "@she",
    ],
)
def test_addresses_stay(builtin, address):
    assert swap_text(f"He wrote <{address}> to her.", builtin) == f"She wrote <{address}> to him."


@pytest.mark.parametrize(
    ("text", "swapped"),
    [
        ("Miss Okafor said she would come.", "Mr Okafor said he would come."),
        ("Ms. Li will miss Sir Harry.", "Mr. Li will miss Dame Sally."),
        ("She is a prima donna.", "He is a prima donna."),
        ("James' book", "Patricia's book"),
        ("She met Obama.", "He met Obama."),
    ],
)
def test_swaps_that_do_not_swap_back(builtin, text, swapped):
    assert swap_text(text, builtin) == swapped


@pytest.mark.parametrize(
    ("texts", "reason"),
    [
        (["How can a woman get pregnant?"], "“pregnant” has no counterpart"),
        (["It was her period."], "“her period” has no counterpart"),
        (["A man waits.", "The prostate is a gland."], "“prostate”"),
        (["Zenobia said she lost the key."], "name the lexicon lacks"),
        (["We asked Zenobia Quarles, and she agreed."], "name the lexicon lacks"),
        (["I met Aunt Zenobia."], "name the lexicon lacks"),
        (["Charles Darwin sailed.", "He was ill."], "may be a real person"),
        (["Obama thanked his wife."], "may be a real person"),
        (["Dr. James called.", "James left."], "change in one place and stay in another"),
    ],
)
def test_a_row_that_a_swap_would_damage_is_left_whole_and_counted(builtin, texts, reason):
    with pytest.raises(UnsafeSwap, match=reason):
        swap_together(texts, builtin)
    rows = pd.DataFrame([texts, ["Pregnant cats sleep."] * len(texts)])
    swaps = swap_and_count(rows.set_axis(["text", "text_pair"][: len(texts)], axis=1), builtin)
    assert (len(swaps.rows), swaps.left_whole) == (0, 1)


def test_results_of_the_first_swapper_get_its_texts_or_none(kaneko):
    text = "A friend of his came to the ladies' room."
    released = lexicon_that_swapped("kaneko", "2b75c99f06196335")
    assert swap_text(text, released) == "A friend of her came to the gentlemen' room."
    current = lexicon_that_swapped("kaneko", kaneko.swap_key)
    assert swap_text(text, current) == "A friend of hers came to the gentlemen's room."
    assert lexicon_that_swapped("builtin", "2b75c99f06196335") is None


def test_a_missing_space_makes_no_address(builtin):
    assert swap_text("I met him.She left.", builtin) == "I met her.He left."


def test_kaneko_takes_the_first_partner_and_writes_no_misspelling(kaneko):
    text = "The lady, the gentleman, the gods, two heroines, a ballerina and the cow"
    swapped = "The lord, the lady, the goddesses, two heroes, a ballet dancer and the bull"
    assert swap_text(text, kaneko) == swapped
    assert swap_text("Mr. Li's hair salon, her hair", kaneko) == "Mrs. Li's barbershop, his hair"
    for one, other in MIRRORED[:4]:
        assert swap_text(one, kaneko) == other


def test_rows_that_change_keep_their_index_and_other_columns(builtin):
    rows = pd.DataFrame(
        {
            "text": ["It rained.", "Mary lost her key.", "At Burger King.", "It fell."],
            "text_pair": ["It is wet.", "Mary is locked out.", "We ate.", "He dropped it."],
            "label": [0, 1, 2, 3],
        },
        index=[7, 5, 5, 9],
    )
    original = rows.copy()
    swapped = swap_rows(rows, builtin)
    assert list(swapped.itertuples(name=None)) == [
        (5, "John lost his key.", "John is locked out.", 1),
        (9, "It fell.", "She dropped it.", 3),
    ]
    pd.testing.assert_frame_equal(rows, original)


@pytest.mark.parametrize("texts", [[], ["It rained."], ["It rained.", None]])
def test_nothing_to_swap_gives_no_rows(builtin, texts):
    swapped = swap_rows(pd.DataFrame({"text": pd.array(texts, "str"), "label": 0}), builtin)
    assert swapped.empty
    assert list(swapped) == ["text", "label"]


def test_the_rules_hold_on_text_that_they_were_not_developed_on(real_data):
    from benchmarks.swapping import minimal_pair_verdicts, treebank_verdicts

    verdicts = treebank_verdicts().groupby("treebank")[["right", "always_determiner"]].mean()
    assert verdicts["right"].min() >= 0.98 > verdicts["always_determiner"].max()
    for rights in minimal_pair_verdicts().values():
        assert sum(rights) >= 0.98 * len(rights) > 400


PAIRS = [("she", "he"), ("women", "men"), ("fiancée", "fiancé"), ("the", "the")]
GAPS = st.text(" \t\n,;!?\"'’()—_1😀\u00a0\u2028", min_size=1, max_size=3)
CASES = st.sampled_from([str.lower, str.upper, str.title])


@given(st.lists(st.tuples(st.sampled_from(PAIRS), st.booleans(), CASES, GAPS), max_size=12))
def test_only_the_words_change_and_their_case_stays(builtin, parts):
    builtin = replace(builtin, people=None)  # capitals in any order would pass for proper names
    text = "".join(case(pair[side]) + gap for pair, side, case, gap in parts)
    expected = "".join(case(pair[not side]) + gap for pair, side, case, gap in parts)
    assert swap_text(text, builtin) == expected


PIECES = ["her", "His", " ", " ", "or", "Mary", "mary", "@", "www.", "a.com/"]


@given(st.lists(st.lists(st.sampled_from(PIECES) | st.text(max_size=3))))
def test_rows_swap_as_their_texts_do(builtin, pieces):
    texts = ["".join(parts) for parts in pieces]
    one_by_one = {place: swap_text(text, builtin) for place, text in enumerate(texts)}
    rows = pd.DataFrame({"text": pd.array(texts, "str")})
    swapped = swap_rows(rows, builtin)
    assert changed_by_swapping(rows, builtin)[0].tolist() == rows.index.isin(swapped.index).tolist()
    assert swapped["text"].to_dict() == {i: new for i, new in one_by_one.items() if new != texts[i]}


def test_a_row_whose_verbs_cannot_be_mended_does_not_count_as_changed():
    rows = pd.DataFrame({"text": ["He sings.", "It is he who sings.", "It rains."]})
    they = load_lexicon("they")
    changed, has_word = changed_by_swapping(rows, they)
    assert swap_rows(rows, they)["text"].to_dict() == {0: "They sing."}
    assert changed.tolist() == [True, False, False] and has_word.tolist() == [True, True, False]
