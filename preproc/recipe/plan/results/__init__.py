"""Planning what a run leaves: dictionaries, data-bin/, final/, the raw sets and rejected.tsv."""
