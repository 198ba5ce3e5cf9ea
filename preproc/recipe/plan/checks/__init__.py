"""Planning the tasks that only look at the text, for warnings and for the report."""
