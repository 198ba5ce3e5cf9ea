# Two ways to prepare the data:
#   make data    through recipe.toml, which also writes a report (then: make train, make evaluate)
#   make steps   one command for each file under steps/, as rules to copy into your own Makefile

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

# `train` would prepare the data too, but it and `data` lock the work folder, so under -j it waits.
train: data
	$(PREPROC) train recipe.toml

evaluate: train
	$(PREPROC) evaluate work/model --split test

steps: $(OUT)/data-bin/dict.$(SRC).txt

@rules@
