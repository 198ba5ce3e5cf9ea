"""The rules, on given dependency trees, so that a model's mistakes play no part."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from preproc.parsers.spacy_model import LANGUAGES
from preproc.text.syntax.dependencies import Word
from preproc.text.syntax.projection import project
from preproc.text.syntax.sentences import MAX_WORDS

PENN_PHRASES = {
    *("ROOT", "S", "SBAR", "SBARQ", "SINV", "SQ", "FRAG", "NP", "VP", "PP", "ADJP", "ADVP"),
    *("QP", "PRN", "PRT", "INTJ", "UCP", "WHNP", "WHPP", "WHADJP", "WHADVP"),
}
TAGS = {
    "en": "NN NNS NNP VBZ VBG VBN MD TO IN JJ RB DT CD CC WP WRB UH RP , : `` -LRB-",
    "de": "NN VVFIN VAFIN VVPP APPR KOKOM KOUS KON ART ADJA ADV PRELS PWAV PTKZU ITJ $, $(",
    "fr": "NOUN VERB AUX ADP SCONJ CCONJ DET ADJ ADV PRON NUM PUNCT",
}
RELATIONS = {
    "en": "nsubj aux dobj prep pobj pcomp det amod compound nummod poss case cc conj punct appos "
    "acl relcl ccomp advcl advmod mark neg prt attr dep",
    "de": "sb oa oc mo nk ag cd cj cm cp pm rc app punct svp ng ac",
    "fr": "nsubj obj cop case mark cc conj punct det amod nmod acl:relcl aux:tense advcl fixed",
}


def projected(language, rows):
    words = [Word(at, text, tag, tag, relation) for at, (text, tag, relation, _) in enumerate(rows)]
    for word, (*_, head) in zip(words, rows, strict=True):
        word.head = None if int(head) == word.index else words[int(head)]
    LANGUAGES[language].adapt(words)
    return project(words)


def phrases(tree):
    return f"[{tree.label} {' '.join(map(phrases, tree.children))}]" if tree.children else tree.word


@pytest.mark.parametrize(
    ("language", "parse", "expected"),
    [
        (
            "en",
            "Ann/NNP/poss/2 's/POS/case/0 dog/NN/nsubj/6 will/MD/aux/6 not/RB/neg/6 be/VB/aux/6 "
            "barking/VBG/ROOT/6 at/IN/prep/6 us/PRP/pobj/7 ././punct/8",
            "[S [NP [NP Ann 's] dog] [VP will not [VP be [VP barking [PP at [NP us]]]]] .]",
        ),
        (
            "en",
            "I/PRP/nsubj/1 said/VBD/ROOT/1 cats/NNS/nsubj/5 and/CC/cc/2 dogs/NNS/conj/2 "
            "want/VBP/ccomp/1 to/TO/aux/7 eat/VB/xcomp/5",
            "[S [NP I] [VP said [SBAR [S [NP cats and dogs] [VP want [S [VP to [VP eat]]]]]]]]",
        ),
        (
            "en",
            "he/PRP/nsubj/1 came/VBD/ROOT/1 ,/,/punct/1 saw/VBD/conj/1 and/CC/cc/3 won/VBD/conj/3",
            "[S [NP he] [VP [VP came] , [VP saw] and [VP won]]]",
        ),
        (
            "en",
            "he/PRP/nsubj/1 came/VBD/ROOT/1 but/CC/cc/1 we/PRP/nsubj/4 left/VBD/conj/1",
            "[S [S [NP he] [VP came]] but [S [NP we] [VP left]]]",
        ),
        (
            "en",
            "men/NNS/ROOT/0 who/WP/dobj/3 we/PRP/nsubj/3 met/VBD/relcl/0 "
            "(/-LRB-/punct/0 twice/RB/advmod/3 )/-RRB-/punct/0",
            "[NP [NP men] [SBAR [WHNP who] [S [NP we] [VP met [PRN ( [ADVP twice] )]]]]]",
        ),
        (
            "en",
            "A/DT/det/2 dog/NN/compound/2 runs/NNS/ROOT/2 on/IN/prep/2 sand/NN/pobj/3",
            "[S [NP A dog] [VP runs [PP on [NP sand]]]]",
        ),
        (
            "en",
            "Man/NN/ROOT/0 in/IN/prep/0 red/NN/pobj/1 riding/VBG/acl/2 bikes/NNS/dobj/3",
            "[S [NP [NP Man] [PP in [NP red]]] [VP riding [NP bikes]]]",
        ),
        (
            "de",
            "weil/KOUS/cp/5 er/PPER/sb/5 Brot/NN/oa/5 und/KON/cd/2 Käse/NN/cj/3 isst/VVFIN/ROOT/5",
            "[SBAR weil [S [NP er] [VP [NP Brot und Käse] isst]]]",
        ),
        (
            "de",
            "Dort/ADV/mo/3 hat/VAFIN/ROOT/1 er/PPER/sb/1 gewohnt/VVPP/oc/1 ./$./punct/1",
            "[S [ADVP Dort] [VP hat [NP er] [VP gewohnt]] .]",
        ),
        (
            "fr",
            "Il/PRON/nsubj/2 se/PRON/expl:comp/2 lave/VERB/ROOT/2 dans/ADP/case/5 un/DET/det/5 "
            "lac/NOUN/obl:mod/2 froid/ADJ/amod/5",
            "[S [NP Il] [VP [NP se] lave [PP dans [NP un lac froid]]]]",
        ),
        (
            "fr",
            "Il/PRON/nsubj/2 est/AUX/cop/2 grand/ADJ/ROOT/2 et/CCONJ/cc/4 fort/ADJ/conj/2 "
            "./PUNCT/punct/2",
            "[S [NP Il] [VP est [ADJP grand et fort]] .]",
        ),
    ],
)
def test_phrases(language, parse, expected):
    rows = [token.split("/") for token in parse.split()]
    assert phrases(projected(language, rows)) == f"[ROOT {expected}]"


@pytest.mark.parametrize("language", LANGUAGES)
@settings(max_examples=100)
@given(st.randoms(use_true_random=True))
def test_any_dependency_tree_keeps_its_words_in_order(language, random):
    for _ in range(30):
        order = random.sample(range(size := random.randint(1, 9)), size)
        if random.random() < 0.5:
            order.sort(key=lambda index, middle=order[0]: abs(index - middle))
        rows = [None] * size
        for rank, index in enumerate(order):
            rows[index] = (
                random.choice([f"w{index}"] * 4 + ["(", ")", '"', "a", "qui", "pas", "."]),
                random.choice(TAGS[language].split()),
                random.choice(RELATIONS[language].split()) if rank else "ROOT",
                random.choice(order[max(0, rank - 3) : rank] or [index]),
            )
        tree = projected(language, rows)
        assert [leaf.word for leaf in tree.leaves()] == [row[0] for row in rows], rows
        assert {node.label for node in tree.nodes() if node.children} <= PENN_PHRASES, rows


def test_the_deepest_sentence():
    rows = [("w", "VBZ", "ccomp", max(0, index - 1)) for index in range(MAX_WORDS)]
    assert len(projected("en", rows).leaves()) == MAX_WORDS


@pytest.mark.parametrize(
    ("language", "tokens", "shown"),
    [
        ("en", "I can 't", ["I", "ca", "n't"]),
        ("en", "don ’ t “", ["do", "n't", "", '"']),
        ("en", "well-known 1-0", ["well - known", "1-0"]),
        ("fr", "l ’ eau qu’ il", ["l'", "", "eau", "qu'", "il"]),
    ],
)
def test_tokens_are_respelled_as_in_the_treebank(language, tokens, shown):
    assert LANGUAGES[language].respell(tokens.split()) == shown
