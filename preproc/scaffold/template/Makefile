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
splits = $(foreach split,$(SPLITS),$(LANGS:%=$(OUT)/$1/$(split).%))

SHELL := bash
.SHELLFLAGS := -o pipefail -c
.DELETE_ON_ERROR:
.SECONDARY:
.PHONY: data train evaluate steps FORCE

# A recipe knows by itself what is up to date.
data:
	$(PREPROC) run recipe.toml

# Both hold the work folder, so under -j one has to wait for the other.
train: data
	$(PREPROC) train recipe.toml

evaluate: train
	$(PREPROC) evaluate work/model --split test

steps: $(OUT)/data-bin/dict.$(SRC).txt

# Each is rewritten only when its value changes, so that files can depend on a variable.
$(OUT)/corpus.setting: VALUE = $(abspath $(RAW)) $(LANGS)
$(OUT)/merges.setting: VALUE = $(MERGES)
$(OUT)/corpus.setting $(OUT)/merges.setting: FORCE
	@mkdir -p $(@D)
	@echo '$(VALUE)' | cmp -s - $@ || echo '$(VALUE)' > $@

$(call splits,tok): $(OUT)/tok/%: $(RAW)/% $(OUT)/corpus.setting
	@mkdir -p $(@D)
	$(PREPROC) tokenize --dialect unicode $< -o $@

# A pattern rule with two targets makes both in one go. Only the training set is filtered.
$(OUT)/clean/%.$(SRC) $(OUT)/clean/%.$(TGT): $(OUT)/tok/%.$(SRC) $(OUT)/tok/%.$(TGT)
	@mkdir -p $(@D)
	$(PREPROC) clean $^ -o $(@D)/$* --max 200 --ratio 4 --dedup --spreadsheet --rejected $(@D)/$*.rejected

$(OUT)/codes: $(LANGS:%=$(OUT)/clean/train.%) $(OUT)/merges.setting
	$(PREPROC) learn-bpe $(LANGS:%=$(OUT)/clean/train.%) -s $(MERGES) -o $@

$(OUT)/bpe/train.%: $(OUT)/clean/train.% $(OUT)/codes
	@mkdir -p $(@D)
	$(PREPROC) bpe -c $(OUT)/codes $< -o $@

$(OUT)/bpe/%: $(OUT)/tok/% $(OUT)/codes
	@mkdir -p $(@D)
	$(PREPROC) bpe -c $(OUT)/codes $< -o $@

$(OUT)/data-bin/dict.$(SRC).txt: $(call splits,bpe)
	$(PREPROC) binarize -s $(SRC) -t $(TGT) --joined-dictionary --destdir $(@D) \
	    --trainpref $(OUT)/bpe/train --validpref $(OUT)/bpe/valid --testpref $(OUT)/bpe/test
