"""Which languages have which habits of writing, by their codes."""

# Languages that pair I with ı, and İ with i.
DOTLESS_I = ("tr", "az", "crh", "gag")
# Languages that capitalize every noun.
CAPITAL_NOUNS = ("de", "lb", "gsw", "nds", "bar")
# Languages that seldom double a longer word (Turkish has `yavaş yavaş`) or say a syllable three
# times (Swahili has `kukukumbuka`).
NO_REDUPLICATION = "bg ca cs da de en es fr hr is it nb nl nn no pl pt ro ru sk sl sr sv uk"
