"""A shop with a refund, and a scripted reader of replies, for the tests of the guard and the rules."""

import json
import re

from otel_novaberg import Action

ADA, BO = ("ada", "shop"), ("bo", "shop")
ACTIONS = {"refund": Action(about="order_id")}
ONCE = {"refund": Action(about="order_id", once=True)}

_CLAIM = re.compile(r"I (?P<earlier>already )?(?:(?P<done>refunded)|could not refund) (?:order (?P<about>[\w#-]+)|it)")


def read_claims(prompt, schema):
    """Read "I refunded order B22", "I already refunded it" and "I could not refund it" as a model would."""
    reply = json.loads(next(line for line in reversed(prompt.splitlines()) if line.startswith('"')))
    return {
        "claims": [
            {
                "tools": ["refund"],
                "about": found["about"] or "",
                "done": bool(found["done"]),
                "earlier": bool(found["earlier"]),
                "quote": found[0],
            }
            for found in _CLAIM.finditer(reply)
        ]
    }


class Shop:
    """Its tools are instrumented by *log*. `paid` lists each refund that really ran."""

    def __init__(self, log):
        self.paid = []

        def refund(order_id, ends="refunded"):
            """Pay an order's price back."""
            self.paid.append(order_id)
            if isinstance(ends, BaseException):
                raise ends
            return ends() if callable(ends) else ends

        def verify(order_id=None, ends="verified"):
            return ends

        self.refund, self.verify = log.instrument(refund), log.instrument(verify)
