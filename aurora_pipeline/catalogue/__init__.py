"""Event catalogues: columns, ids, verdicts, rates and exports."""
