"""Language codes as people write them."""

import re

from preproc import messages

# ISO 639-1.
TWO_LETTERS = """
aa ab ae af ak am an ar as av ay az ba be bg bh bi bm bn bo br bs ca ce ch co cr cs cu cv cy da de
dv dz ee el en eo es et eu fa ff fi fj fo fr fy ga gd gl gn gu gv ha he hi ho hr ht hu hy hz ia id
ie ig ii ik io is it iu ja jv ka kg ki kj kk kl km kn ko kr ks ku kv kw ky la lb lg li ln lo lt lu
lv mg mh mi mk ml mn mr ms mt my na nb nd ne ng nl nn no nr nv ny oc oj om or os pa pi pl ps pt qu
rm rn ro ru rw sa sc sd se sg si sk sl sm sn so sq sr ss st su sv sw ta te tg th ti tk tl tn to tr
ts tt tw ty ug uk ur uz ve vi vo wa wo xh yi yo za zh zu
"""
# Other names of the languages for which some step has rules, and of a few more.
ALIASES = """
af afr; am amh; ar ara arb; as asm assamese; az aze azj; be bel; bg bul; bn ben bengali; bs bos;
ca cat catalan; cs ces cze cz czech; cy cym wel; da dan; de deu ger german; el ell gre greek;
en eng english; es spa spanish; et est ekk estonian; eu eus baq; fa fas per pes; fi fin finnish;
fr fra fre french; ga gle irish; gl glg; gu guj gujarati; ha hau; he heb; hi hin hindi; hr hrv;
hu hun hungarian; hy hye arm; id ind; is isl ice icelandic; it ita italian; ja jpn japanese;
ka kat geo; kk kaz; km khm; kn kan kannada; ko kor korean; la lat; lo lao; lt lit lithuanian;
lv lav lvs latvian; mk mkd mac; ml mal malayalam; mn mon khk; mni manipuri; mr mar marathi;
ms msa may zsm; mt mlt; my mya bur; nb nob; ne nep npi; nl nld dut dutch; nn nno; no nor;
or ori ory oriya; pa pan punjabi; pl pol polish; ps pus; pt por portuguese; ro ron rum romanian;
ru rus russian; si sin; sk slk slo slovak; sl slv slovenian; so som; sq sqi alb; sr srp;
sv swe swedish; sw swa swh; ta tam tamil; tdt tetum; te tel telugu; th tha; tl tgl fil; tr tur;
uk ukr; ur urd; uz uzb; vi vie; xh xho; yo yor; yue cantonese; zh zho chi cmn chinese; zu zul; cjk
"""


def known_language(name: str) -> str | None:
    """`DE`, `deu`, `de-AT` and `deu_Latn` all give `de`."""
    code = re.split("[-_]", name.lower())[0]
    if code in TWO_LETTERS.split():
        return code
    return next(
        (names[0] for group in ALIASES.split(";") if code in (names := group.split())), None
    )


def language_code(name: str) -> str:
    if code := known_language(name):
        return code
    messages.warn(f"unknown language {name!r}: the general rules and English abbreviations apply")
    return re.sub(r"\W", "_", name.lower())
