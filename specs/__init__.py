"""Bundled specs: the article's ladder, search results and examples."""
