"""The commands of `aurora`. Each imports what it needs only when it runs."""
