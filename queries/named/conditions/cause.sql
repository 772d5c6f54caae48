-- What failures of one cause share: their text, with an ellipsis for each word that holds a digit, as an id does.
-- The type and the code that a reason begins with stay whole, so that HTTP 401 and HTTP 503 are two causes.
concat(
    extract(reason, '^(?:[\\w-]+ )?\\((?:HTTP|errno) -?\\d+\\)'),
    replaceRegexpAll(
        leftUTF8(replaceRegexpOne(if(reason != '', reason, error_type), '^(?:[\\w-]+ )?\\((?:HTTP|errno) -?\\d+\\)', ''), 160),
        '[^\\s]*[0-9][^\\s]*', '…'
    )
)
