# Two ways to prepare the data:
#   make data    through recipe.toml, which also writes a report (then: make train, make evaluate)
#   make steps   one command a file, under steps/: rules to copy into a Makefile of your own

PREPROC ?= preproc
SRC ?= en
TGT ?= de
@size@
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

@rules@
