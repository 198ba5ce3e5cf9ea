"""Which languages have which habits of writing, by their codes."""

# These pair I with ı, and İ with i.
DOTLESS_I = ("tr", "az", "crh", "gag")
# These capitalize every noun.
CAPITAL_NOUNS = ("de", "lb", "gsw", "nds", "bar")
# These hardly ever double a longer word, as Turkish does in `yavaş yavaş`, or say a syllable three
# times, as Swahili does in `kukukumbuka`.
NO_REDUPLICATION = "bg ca cs da de en es fr hr is it nb nl nn no pl pt ro ru sk sl sr sv uk"
