"""What preproc keeps in a work folder, a model or an export. Start at `folder`."""
