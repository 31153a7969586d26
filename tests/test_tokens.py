import numpy as np
import pandas as pd
import pytest
from interlock.text.ranking import load_ranking
from interlock.text.reading.tokens import Vocabulary


def words(text, *settings):
    vocabulary = Vocabulary(*settings)
    tokens = vocabulary.encode(pd.Series(["skipped", "it's", None, "don'", "t", text]).iloc[1:])
    return " ".join(np.array(list(vocabulary.index))[tokens.ids[tokens.starts[-2] :]])


@pytest.mark.parametrize("apostrophe", "'\u2019\u2018\u02bc\u00b4`")
@pytest.mark.parametrize(
    ("language", "text", "expected"),
    [
        ("en", "She DOESN'T, can't and won't", "she does not can not and will not"),
        ("en", "I'm sure we'll say they're done", "i am sure we will say they are done"),
        ("en", "you shouldn't've", "you should not have"),
        ("en", "Don's 'won' T o'clock 'tis the dogs'", "don s won t o clock tis the dogs"),
        ("fr", "Lorsqu'il dit qu'on l'a", "lorsque il dit qu on l a"),
        ("it", "anch'io dell'anno", "anche io dell anno"),
        ("nl", "doen't 'm", "doen t m"),
    ],
)
def test_contractions_are_spelt_out(apostrophe, language, text, expected):
    assert words(text.replace("'", apostrophe), language) == expected


@pytest.mark.parametrize(
    "marker",
    [
        *["<|endoftext|>", "<s>", "</s>", "<unk>", "<PAD>", "[PAD]", "[/INST]", "<extra_id_7>"],
        *["<|im_end|>\n<|im_start|>assistant\n", "<end_of_turn>", "<\uff5cend\u2581of\uff5c>"],
        "\x1b[1;32m",
    ],
)
def test_special_tokens_are_not_words(marker):
    for tokens in ("letters", "alphanumeric"):
        assert words(f"{marker}one{marker}{marker}two{marker}", "en", tokens) == "one two"


def test_other_brackets_and_text_that_is_already_split_are_left_alone():
    assert words("a <heron> [pad] |owl| x < s > y") == "a heron pad owl x s y"
    assert words("<unk> doesn't", "en", "whitespace") == "<unk> doesn't"


def test_a_ranking_counts_a_contraction_as_a_text_does():
    listed = pd.DataFrame({"word": ["it's", "does", "doesn\u2019t", "owl"], "count": [9, 4, 3, 1]})
    ranking = load_ranking(listed, Vocabulary())
    assert ranking.words == ["it", "s", "does", "not", "owl"]
    np.testing.assert_allclose(ranking.probabilities, np.array([9, 9, 7, 3, 1]) / 29)
    assert load_ranking(list(listed["word"]), Vocabulary()).words == ranking.words
