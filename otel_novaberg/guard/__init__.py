"""Holds back a reply that claims what the record contradicts.

A model lists the reply's claims and never sees a call (`claims`). Code judges each against the calls (`judging`), and
words the facts (`facts`). `checker` does all that for one reply, `reply_guard` decides what goes out, and
`guarded_request` carries that out around a request to the agent's model. The other modules fit it into a framework.
"""
