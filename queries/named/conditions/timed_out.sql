-- A call that failed by running out of time. It may have taken effect all the same.
(outcome = 'failed' AND (multiSearchAnyCaseInsensitive(error_type, ['timeout', 'timedout', 'deadline']) OR multiSearchAny(reason, ['(HTTP 408)', '(HTTP 504)'])))
