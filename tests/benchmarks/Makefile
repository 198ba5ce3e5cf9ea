# Benchmarks and experiments, whose figures are in docs/performance.md.
# The project's Makefile includes this one, so run them from there: `make benchmarks` lists them.
ifndef PREPROC
$(error run these targets from the top of the repository, where `make benchmarks` lists them)
endif

.PHONY: bench $(addprefix bench-,cleaning sentences scorer limits corpora scale train decoding model sending mixtures)
.PHONY: $(addprefix multi30k-,best multilingual synst backtranslation)
NEED_ALL_EXTRAS += multi30k-synst $(addprefix bench-,decoding limits corpora scale model sending mixtures)

# Benchmarks. CORPUS is raw text named for its language, such as novels.de or novels.de.xz.
PEERS ?= $(WORK)/peers
need = $(foreach goal,$(filter $1,$(MAKECMDGOALS)),$(if $($2),,$(error try: make $(goal) $2=$3)))
$(call need,bench bench-limits bench-filling,CORPUS,train.de)
$(call need,bench-corpora bench-scale,PAIRS,train.en-de.tsv)
$(call need,bench-train,DATA,multi30k/raw)
$(call need,bench-model,MODEL,work/multi30k/model)

bench: $(VENV)/.built $(PEERS)/.installed $(PEERS)/.opus ## preproc beside its peers on CORPUS, then bench-cleaning
	$(BIN)/python -m tests.benchmarks.speed $(CORPUS) --peers $(PEERS) $(OPTIONS)
	$(BIN)/python -m tests.benchmarks.cleaning $(PREPROC_TEST_DATA) --peers $(PEERS)

bench-cleaning: $(VENV)/.built $(PEERS)/.opus ## Scoring and the --web cleaning beside OpusFilter
	$(BIN)/python -m tests.benchmarks.cleaning $(PREPROC_TEST_DATA) --peers $(PEERS) $(OPTIONS)

bench-sentences: $(VENV)/.built $(PEERS)/.splitters ## Sentence splitting beside sentencex and ICU
	$(BIN)/python -m tests.benchmarks.sentences $(PREPROC_TEST_DATA) --peers $(PEERS)/splitters/bin/python $(OPTIONS)

bench-scorer: $(VENV)/.built ## What the scorer catches and loses, and the BLEU that it wins back
	$(BIN)/python -m tests.benchmarks.scorer $(PREPROC_TEST_DATA)
	$(BIN)/python -m tests.benchmarks.models.noise $(PREPROC_TEST_DATA) $(WORK)/noise

bench-limits: $(VENV)/.parsers ## Growth, hard cases, the serial share and parsing
	$(BIN)/python -m tests.benchmarks.limits $(CORPUS) $(OPTIONS)

bench-corpora: $(VENV)/.built $(PEERS)/.installed ## Each format's growth and peers, and Dask's traffic
	$(BIN)/python -m tests.benchmarks.corpora $(PAIRS) --peers $(PEERS)/py/bin/python $(OPTIONS)

bench-filling: $(VENV)/.built $(PEERS)/.installed ## Filling in translators' files with CORPUS, without a model
	$(BIN)/python -m tests.benchmarks.filling $(CORPUS) --peers $(PEERS)/py/bin/python $(OPTIONS)

bench-scale: $(VENV)/.built ## A recipe on 100 million pairs; takes 60 GB in TMPDIR
	$(BIN)/python -m tests.benchmarks.scale $(PAIRS) $(OPTIONS)

bench-train: $(VENV)/.built $(PEERS)/.installed ## Training and beam search beside fairseq
	$(BIN)/python -m tests.benchmarks.models.training --fairseq $(PEERS)/fairseq/bin \
	  --data $(DATA) $(OPTIONS)

bench-decoding: multi30k ## Train a one-layer decoder and SynST too, and compare their BLEU and speed
	$(PREPROC) train configs/multi30k.toml --workdir $(WORK)/multi30k-shallow $(if $(DATA),--data $(DATA)) \
	  --set model.decoder_layers=1
	$(MAKE) multi30k-synst TEACHER=
	$(MAKE) multi30k-synst TEACHER=$(WORK)/multi30k/model
	$(BIN)/python -m tests.benchmarks.models.decoding \
	  $(foreach name,multi30k multi30k-shallow multi30k-synst multi30k-synst-taught,$(WORK)/$(name)/model)

bench-model: $(VENV)/.built ## Fine-tune a Multi30k MODEL on Tatoeba, export it, and place markup
	$(BIN)/python -m tests.benchmarks.models.using $(MODEL) $(PREPROC_TEST_DATA) $(WORK)/bench-model $(OPTIONS)

bench-sending: $(VENV)/.built ## Paragraphs, capitals, numbers, placeholders and loops, handled or not
	$(BIN)/python -m tests.benchmarks.models.sending $(PREPROC_TEST_DATA) $(WORK)/bench-sending $(OPTIONS)

bench-mixtures: $(VENV)/.built ## Many directions, mixed output, and the languages that MODEL writes
	$(BIN)/python -m tests.benchmarks.models.mixtures $(PREPROC_TEST_DATA) $(if $(MODEL),--model $(MODEL)) $(OPTIONS)

# Experiments on Multi30k. DATA=DIR skips the download.
SEEDS ?= 1 2
multi30k-best: $(VENV)/.built ## Multi30k en-de in 45 epochs, for each of SEEDS
	set -e; for seed in $(SEEDS); do \
	  $(PREPROC) train configs/multi30k-best.toml --workdir $(WORK)/multi30k-best$$seed \
	    --seed $$seed $(if $(DATA),--data $(DATA)); \
	  $(PREPROC) evaluate $(WORK)/multi30k-best$$seed/model --split test; \
	done

multi30k-multilingual: $(VENV)/.built ## One model for Multi30k en-de and en-fr
	$(PREPROC) train configs/$@.toml --workdir $(WORK)/$@ $(if $(DATA),--data $(DATA))
	$(PREPROC) evaluate $(WORK)/$@/model --split test

# The teacher translates the English side of the training pairs.
taught_by = --set 'splits.train.captions.languages=["en"]' --set splits.train.captions.translate_with=$(abspath $1)
SYNST := $(WORK)/multi30k-synst$(if $(TEACHER),-taught)
multi30k-synst: $(VENV)/.parsers ## SynST on Multi30k, or on the translations of TEACHER=MODEL
	$(PREPROC) train configs/$@.toml --workdir $(SYNST) $(if $(DATA),--data $(DATA)) \
	  $(if $(TEACHER),$(call taught_by,$(TEACHER)))
	$(PREPROC) evaluate $(SYNST)/model --split test

# Each stamp stands for a finished training, so a second `make` has nothing to do.
REVERSE := $(WORK)/multi30k-reverse
BACK := $(WORK)/multi30k-backtranslation
ALONE := $(WORK)/multi30k-5000
train = $(PREPROC) train $< --workdir $(@D) $(if $(DATA),--data $(DATA)) $1 && touch $@

multi30k-backtranslation: $(BACK)/scores.txt ## 5,000 pairs with back-translated German, and alone

$(REVERSE)/.trained: configs/multi30k-reverse.toml | $(VENV)/.built
	$(call train)

$(BACK)/.trained: configs/multi30k-backtranslation.toml $(REVERSE)/.trained
	$(call train,--set splits.train.synthetic.translate_with=$(abspath $(REVERSE))/model)

# The weight gives it as many updates, and the dropout suits so little text.
$(ALONE)/.trained: configs/multi30k-backtranslation.toml | $(VENV)/.built
	$(call train,--set splits.train.synthetic= --set splits.train.real.weight=6.8 --set model.dropout=0.3)

$(BACK)/scores.txt: $(ALONE)/.trained $(BACK)/.trained
	$(PREPROC) evaluate $(ALONE)/model $(BACK)/model --split test > $@
	@cat $@

# A peer that does not install is left out of the benchmark, which says so.
# To try again, delete the folder.
$(PEERS)/.installed:
	$(PYTHON) -m venv $(PEERS)/py
	$(PEERS)/py/bin/pip install -q cython setuptools wheel
	$(PEERS)/py/bin/pip install -q sentencepiece protobuf
	-$(PEERS)/py/bin/pip install -q tokie numpy
	-$(PEERS)/py/bin/pip install -q mtdata translate-toolkit babel polib pysubs2 openpyxl pandas python-calamine datasets
	-$(PEERS)/py/bin/pip install -q opus-fast-mosestokenizer pyonmttok 'tokenizers<1'
	-$(PEERS)/py/bin/pip install -q --no-build-isolation youtokentome fastbpe
	-cd $(PEERS) && py/bin/pip download -q --no-deps --no-build-isolation fastbpe==0.1.0 \
	  --no-binary :all: && tar xzf fast*.tar.gz && \
	  $(CXX) -std=c++11 -pthread -O3 fast*/fastBPE/main.cc -o py/bin/fastbpe
	-$(if $(CONDA),$(CONDA) create -y -q -p $(abspath $(PEERS))/fairseq -c conda-forge fairseq 'pytorch=*=cpu*')
	@touch $@

$(PEERS)/.splitters:
	$(PYTHON) -m venv $(PEERS)/splitters
	$(PEERS)/splitters/bin/pip install -q sentencex icu4py
	@touch $@

# OpusFilter needs an older py3langid than preproc does.
$(PEERS)/.opus:
	$(PYTHON) -m venv $(PEERS)/opus
	-$(PEERS)/opus/bin/pip install -q opusfilter 'py3langid<0.4'
	@touch $@
