"""File name patterns, archive listings and downloads: the one HTTP client."""
