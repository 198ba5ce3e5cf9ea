"""Translating WebVTT subtitles."""

from functools import partial

from preproc.filling.subtitles import fill_subtitles

fill = partial(fill_subtitles, is_webvtt=True)
