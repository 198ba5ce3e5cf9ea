# Two ways to prepare the data:
#   make data    through recipe.toml, which also writes a report (then: make train, make evaluate)
#   make steps   one command a file, under steps/: rules to copy into a Makefile of your own

PREPROC ?= preproc
SRC ?= en
TGT ?= de
MERGES ?= 400
RAW ?= data
OUT ?= steps

LANGS := $(SRC) $(TGT)
SPLITS := train valid test

SHELL := bash
.SHELLFLAGS := -o pipefail -c
.DELETE_ON_ERROR:
.SECONDARY:
.PHONY: data train evaluate steps FORCE

# A recipe knows by itself what is up to date.
data:
	$(PREPROC) run recipe.toml

train:
	$(PREPROC) train recipe.toml

evaluate: train
	$(PREPROC) evaluate work/model --split test

steps: $(OUT)/data-bin/dict.$(SRC).txt

$(OUT)/tok/%: $(RAW)/%
	@mkdir -p $(@D)
	$(PREPROC) tokenize $< -o $@

# A pattern rule with two targets makes both in one go. Only the training set is filtered.
$(OUT)/clean/%.$(SRC) $(OUT)/clean/%.$(TGT): $(OUT)/tok/%.$(SRC) $(OUT)/tok/%.$(TGT)
	@mkdir -p $(@D)
	$(PREPROC) clean $^ -o $(@D)/$* --max 100 --ratio 3 --dedup --rejected $(@D)/$*.rejected

# Rewritten only when MERGES changes, so that the codes depend on it.
$(OUT)/merges: FORCE
	@mkdir -p $(@D)
	@echo $(MERGES) | cmp -s - $@ || echo $(MERGES) > $@

$(OUT)/codes: $(LANGS:%=$(OUT)/clean/train.%) $(OUT)/merges
	$(PREPROC) learn-bpe $(LANGS:%=$(OUT)/clean/train.%) -s $(MERGES) -o $@

$(OUT)/bpe/train.%: $(OUT)/clean/train.% $(OUT)/codes
	@mkdir -p $(@D)
	$(PREPROC) bpe -c $(OUT)/codes $< -o $@

$(OUT)/bpe/%: $(OUT)/tok/% $(OUT)/codes
	@mkdir -p $(@D)
	$(PREPROC) bpe -c $(OUT)/codes $< -o $@

$(OUT)/data-bin/dict.$(SRC).txt: $(foreach split,$(SPLITS),$(LANGS:%=$(OUT)/bpe/$(split).%))
	$(PREPROC) binarize -s $(SRC) -t $(TGT) --joined-dictionary --destdir $(@D) \
	    --trainpref $(OUT)/bpe/train --validpref $(OUT)/bpe/valid --testpref $(OUT)/bpe/test
