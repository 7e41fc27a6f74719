"""Aurora with known truth, and writers of the real file formats."""
