-- What failures of one cause share: their text, with an ellipsis for each word that holds a digit, as an id does.
replaceRegexpAll(leftUTF8(if(reason != '', reason, error_type), 160), '[^\\s]*[0-9][^\\s]*', '…')
