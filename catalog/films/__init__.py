"""The film catalog: search, browsing, cards, statistics, caching and matching."""
