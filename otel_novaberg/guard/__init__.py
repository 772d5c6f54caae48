"""Holds back a reply that claims what the record contradicts.

A model lists the reply's claims and never sees a call (`claims`). Code judges each against the calls (`judging`), and
words the facts (`facts`). `checker` does all that for one reply, and `reply_guard` decides what goes out. The
other modules fit the guard into a framework; two of them do so at the request to the model, through `guarded_request`.
"""
