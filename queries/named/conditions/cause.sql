-- What failures of one cause share: their text, with an ellipsis for each word that holds a digit, as an id does.
-- A status stays whole, so that HTTP 401 and HTTP 503 are two causes. The outer call takes the ellipsis off it again.
replaceRegexpAll(
    replaceRegexpAll(
        leftUTF8({% include "conditions/error.sql" %}, 160),
        '(^[\\w-]+ \\((?:HTTP|errno) -?\\d+|(?i:errno) -?\\d+\\b|(?i:HTTP(?: error)?|status(?:.code)?|error code)[:= ]+[345]\\d\\d\\b)|[^\\s]*[0-9][^\\s]*', '\\1…'
    ),
    '(\\d)…', '\\1'
)
