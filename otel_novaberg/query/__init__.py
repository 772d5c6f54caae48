"""Gives a condition its one meaning, for the search, the page's filter and `compare` alike.

`conditions` has the type, `condition_text` its spelling in an address, and `periods` the grammar of times. `names`
holds a condition's names against those of the log, and `compiler` turns it into SQL.
"""
