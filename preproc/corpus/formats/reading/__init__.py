"""What several formats share in reading: tables, records, markup, documents and languages."""
