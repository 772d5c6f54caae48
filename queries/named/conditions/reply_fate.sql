-- Whether a row is a check at which the guard `held` a reply, or `flagged` it and let it go. Any other row gives ''.
if(kind = 'search' AND step = 'reply_check', transform(choice['verdict'], ['sent_back', 'replaced', 'dropped', 'flagged'], ['held', 'held', 'held', 'flagged'], ''), '')
