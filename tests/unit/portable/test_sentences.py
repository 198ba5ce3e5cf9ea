"""Where sentences end. In each case `¦` marks an end, and spaces after it are dropped."""

import pytest
import regex

from preproc.portable.sentences.rules import SentenceRules
from preproc.text.sentences import prefixes_of, rules_of

CASES = {
    "en": [
        "It rains.¦ Does it?¦ Yes!¦ No.¦ I think so.",
        "Mr. and Mrs. May met Dr. J. R. Smith of St. Louis.¦ They talked, e.g. about Prof. Li.",
        "The U.S. Army left the U.S.¦ The rest chose plan B.¦ It failed.",
        "See No. 5, Fig. 3 and pp. 12 ff. on Oct. 3 at 5 p.m. sharp.¦ Apple Inc. paid.",
        "He spoke to Theresa May.¦ Rosa may.¦ Ask me.¦ Ben loves art.¦ Eva too.¦ 18 men came.",
        "It costs 3.50 at www.example.com/a.html?x=1.¦ Mail me@example.org.¦ Call System.Exit.",
        '"Why?" he asked.¦ "It is late.¦ Go home."¦ \'Fine.\'¦ (She went.)¦ Yahoo! is a firm.',
        'He said: "It is late. "¦ Then he left.',
        '"... And so it ends."¦ - ? Nothing.',
        "Wait... what?¦ Well...¦ Nothing . . . at all.¦ I... I know (!) Ben.",
        "The flag (see above. Really) is red.¦ It flew.[12]¦ So it did.",
        "1. Open it.¦ 2. Save it.¦ Steps: 1. Go.¦ IV. The end.¦ He was 30.¦ Ben was 40.",
        "Great! 😀¦ See you.¦ iPhones sell.¦ <b>Go.</b>¦ <a title='A b. C d'>Now</a>.",
        "HE MET MR. SMITH IN THE U.S. ARMY.¦ IT RAINED!¦ WHY?¦ NOBODY KNOWS.",
        "hi there.¦ how are you?¦ i saw dr. smith at 5 p.m. today.¦ that's me.¦ bye",
        '"go home," he said.¦ 18 men left.¦ (so it goes.)¦ the end',
        "a man sleeps .¦ two dogs run .¦ mr . smith waits .",
        "A man sits on a bench.¦ two dogs run, etc. and more.",
        "It is Ben's.¦ Eva can't.¦ Tom won on Fri. 9 June.¦ 18 men came at 5 p.m. sharp.",
        'The film "Mamma Mia! Here We Go" won.¦ He said "Go.¦ Run."¦ I <3 it.¦ See you -> soon.',
        "It ended.\xa0¦ Then more.\u200b¦ And more.\xa0¦Mr.\xa0Li came.",
    ],
    "de": [
        "Am 3. Oktober kam z. B. der 2. Mann mit 5 Mio. Euro.¦ Gut.",
        "Er war 30.¦ Er blieb bis 2019.¦ Eva ging.",
        "„Komm!“, rief er.¦ „Es ist spät.“¦ »Gut.«¦ »Geh.«¦ Auf diese Art.¦ Hunde bellen.",
        "Zum 125. Jubiläum in der Hauptstr. 5 gilt gem. Abs. 3 die gesetzl. Pflicht.¦ Gut.",
        "am 3. mai kam er.¦ es regnete usw. und schneite.",
    ],
    "fr": [
        "«\xa0Viens\xa0!\xa0» dit M. Le Pen.¦ « Il est tard. »¦ Quoi ?¦ Il part à 13 h.¦ Paul non."
    ],
    "es": ["¿Qué pasa?¦ ¡Nada!¦ La Sra. García vive en EE. UU. desde 2010.¦ Sí."],
    "cs": ["Dne 1. 10. 2018 přijel kpt. Novák na trh.¦ Vyhráli 3:1.¦ Byl na 42. Ryder Cupu."],
    "hr": ["Bilo je to 2018. godine.¦ Došla je gđa. Horvat 2019.¦ Svi su otišli."],
    "hu": ["2018. szeptember 29. volt.¦ II. János eljött."],
    "tr": ['Doç. Dr. Ali 2. Dünya Savaşı\'nı anlattı.¦ "Neden?" diye sordu.'],
    "src": ["Mr. Li left the U.S.¦ The rest stayed."],
    "fi": ["Se on EU:n.¦ Matti tuli."],
    "lv": ["2018. gadā plkst. 15.00 lija.¦ Bija auksts."],
    "kk": ["2018 ж. Алматы қ. келді.¦ Ол айтты."],
    "vi": ["Ông ở TP. Hồ Chí Minh với GS. Lê.¦ Xong."],
    "zu": ["UMnu. Trump noDkt. Ford bafikile.¦ uNksz. May uhambile."],
    "dv": ["ޑރ. އަލީ އައެވެ.¦ ދިޔައެވެ."],
    "sw": ["Bw. Trump na Dkt. Ford walifika.¦ Waliondoka."],
    "ru": ["— Кто там? — спросил А. С. Пушкин.¦ Он жил в г. Москве в 1830 г.¦ Потом уехал."],
    "uk": ["Він живе на вул. Шевченка у м. Київ.¦ Це 5 тис. грн.¦ Так."],
    "el": ["Τι κάνεις;¦ Καλά.¦ Ο κ. Νίκος ήρθε\u037e¦ «Γιατί;» ρώτησε."],
    "hy": [
        "Բարեւ ձեզ։¦ Նա ասաց հետեւյալը. ես եկա 2018 թ. մայիսին:¦ Ժամը 10:30 է:¦ Լավ։",
        "Նա ասաց. «Ես եկա»:¦ Եկավ Li:¦ Լավ։",
    ],
    "ka": ["წვიმს.¦ სად არის ჯ. ბუში?¦ სახლში."],
    "si": ["ඔහු ආවේ ය.¦ වැස්ස.¦ ඩී. එස්. සේනානායක රු. 500 දුන්නේය."],
    "ps": ["هغه په کور کې و.¦ باران دی."],
    "lt": ["2018 m. rugsėjo 29 d. Vilniuje lijo.¦ Buvo šalta."],
    "sr": ["Текла је крв.¦ Ишао је 80 km/h.¦ Ана није."],
    "da": ["Han så det på tv.¦ Eva gjorde ikke."],
    "he": ["יורד גשם.¦ איפה אתה?¦ בבית.", 'הוא גר בארה"ב.¦ זה טוב.'],
    "ar": ["جاء د. محمد.\u200f¦ أين أنت؟¦ في البيت."],
    "ur": ["بارش ہو رہی ہے۔¦تم کہاں ہو؟¦ گھر پر۔", "وہ یو۔ایس۔اے سے آئی۔¦ قیمت 3۔5 ہے۔"],
    "hi": ["डॉ. ए. पी. जे. कलाम आए।¦वे गए ।¦ ठीक है.¦ हाँ |¦ नहीं॥"],
    "bn": ["বৃষ্টি হচ্ছে৷¦ তুমি কোথায়?¦ বাড়িতে।"],
    "ta": ['எம்.ஜி.ஆர். வந்தார்.¦ "வா." என்றார்.'],
    "am": ["ሰላም ነው።¦ደህና ነኝ፡፡¦ እሺ::¦ የት ነህ፧¦ እዚህ፡ነኝ።", "እሱ “ለምን?” ብሎ ጠየቀ።"],
    "bo": ["ཁོ་ཡོང་ནས། ང་སོང་བ་རེད།¦ འདི་ལེགས་སོ། །¦དེ་ཡིན།"],
    "dz": ["ཁོ་འོང་ཡི།¦ ང་འགྱོ་ནི།"],
    "my": ["မိုးရွာသည်၊ လေတိုက်သည်။¦ သူလာသည်။¦သူသွားသည်။"],
    "km": ["ខ្ញុំមក ។¦ មាន អ.ស.ប ឆ្កែ ។ល។ នៅផ្ទះ។¦គាត់ទៅ។"],
    "th": ["ขอบคุณครับ¦ ผมมาเมื่อ 5 ต.ค. กับดร. สมชาย เขาเป็นหมอ"],
    "lo": ["ຝົນຕົກ ຂ້ອຍ ຢູ່ ເຮືອນ.¦ ເຈົ້າ ຢູ່ໃສ?¦ ດຣ. ສົມ ມາ ສປປ. ລາວ."],
    "zh": [
        "下雨了。¦你来吗？¦他说：“不来！”¦好吧……算了!¦真的?¦约翰.史密斯付了3.5元。",
        "下雨了.¦你来吗?",
        "他喊“救命！”的时候我在。¦“好。”¦的确如此。",
        '他说:"不来。"¦她走了。¦"好。"¦读《你好！世界》吧。',
    ],
    "ja": [
        "雨だ。¦「行こう。」と彼は言った。¦「はい。」¦彼（友人。医者）は来た．¦値は３．５円だ。"
    ],
    "ko": ['비가 온다.¦ 네.¦ "가자." 라고 말했다.¦ 이 책은 좋다.'],
}


def sentences_of(language, text):
    return rules_of(language).sentences(text)


@pytest.mark.parametrize(
    ("language", "case"), [(language, case) for language in CASES for case in CASES[language]]
)
def test_sentences_end_where_a_reader_ends_them(language, case):
    expected = [sentence.lstrip(" ") for sentence in case.split("¦")]
    assert sentences_of(language, case.replace("¦", "")) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", []),
        (" \t\r\n\n ", []),
        ("  One.\u3000\tTwo. ", ["One.", "Two."]),
        ("\xa0One\u200b ", ["\xa0One\u200b"]),
        (
            "A title\n\nOne line\nand Mr.\nLi.\nTwo.\n",
            ["A title", "One line\nand Mr.\nLi.", "Two."],
        ),
        ("a title\r\n \r\n\r\ntext", ["a title", "text"]),
    ],
)
def test_spaces_and_line_breaks(text, expected):
    assert sentences_of("en", text) == expected


def test_every_terminal_of_unicode_ends_a_sentence():
    terminals = regex.findall(r"\p{Sentence_Terminal}", "".join(map(chr, range(0x20000))))
    rules = rules_of("en")
    assert [stop for stop in terminals if len(rules.spans(f"It rains{stop} Go")) != 2] == ["၊"]


def test_a_thai_paragraph_is_cut_at_spaces_but_not_before_a_conjunction():
    first = "วันนี้ฝนตกหนักมากในกรุงเทพมหานครตั้งแต่เช้าจนถึงเย็น และถนนหลายสายมีน้ำท่วมสูง"
    second = "ประชาชนจำนวนมากต้องเดินทางกลับบ้านด้วยความยากลำบาก"
    assert sentences_of("th", " ".join([first, second] * 3)) == [first, second] * 3
    assert sentences_of("th", f"{first} {second}") == [f"{first} {second}"]


def test_prefixes_are_the_lines_of_a_prefix_file():
    text = "Ask Abbot. Li on Floor. 5 of the Floor. Go."
    assert len(SentenceRules("xx").spans(text)) == 4
    spans = SentenceRules("xx", ["Abbot", "", "Floor #NUMERIC_ONLY#"]).spans(text)
    assert [text[start:end] for start, end in spans] == [text[:-4], "Go."]


@pytest.mark.parametrize(
    ("name", "prefix"), [("deu_Latn", "bzw"), ("pt-BR", "Exmo"), ("src", "Mrs"), ("", "Mrs")]
)
def test_any_name_of_a_language_has_prefixes(name, prefix, capsys):
    assert prefix in prefixes_of(name) and not capsys.readouterr().err
