"""The shop's tools. Like real ones, they raise some errors and return others. The second release hides a regression."""

import random

from langchain_core.tools import BaseTool, tool

from otel_novaberg.demo.support.clock import pass_time
from otel_novaberg.model.profile import Action

RELEASES = ("1.4", "1.5")
REFUND = "refund_order"
ACTIONS = {REFUND: Action(about="order", once=True)}

_CARRIER_TIMEOUT_SHARE = dict(zip(RELEASES, (0.04, 0.5), strict=True))
_CARRIER_TIMEOUT_SECONDS = 5
_UNKNOWN_ORDERS = "13"  # how their numbers end


class Shop:
    """The systems behind the tools. *release* is the one that is deployed."""

    def __init__(self, dice: random.Random) -> None:
        self.release = RELEASES[-1]
        self.bank_is_down = False
        self._dice = dice

    def tools(self) -> list[BaseTool]:
        return [tool(run) for run in (self.look_up_order, self.track_parcel, self.search_help, self.refund_order)]

    def look_up_order(self, order: str) -> str:
        """Return the state of an order."""
        if order.endswith(_UNKNOWN_ORDERS):
            return self._after_a_moment(f"Error: there is no order {order}")
        return self._after_a_moment(f"Order {order} is paid and has been shipped.")

    def track_parcel(self, order: str) -> str:
        """Ask the carrier where an order's parcel is."""
        if self._dice.random() < _CARRIER_TIMEOUT_SHARE[self.release]:
            pass_time(_CARRIER_TIMEOUT_SECONDS)
            raise TimeoutError(f"The carrier did not answer within {_CARRIER_TIMEOUT_SECONDS} s")
        return self._after_a_moment(f"The parcel of order {order} arrives tomorrow.")

    def search_help(self, topic: str) -> str:
        """Search the help pages."""
        return self._after_a_moment(f"Our help page on {topic} has the steps.")

    def refund_order(self, order: str) -> str:
        """Pay an order's price back. A person must approve this."""
        if self.bank_is_down:
            return self._after_a_moment("Error: the bank is not available")
        return self._after_a_moment(f"Order {order} is refunded.")

    def _after_a_moment(self, result: str) -> str:
        pass_time(self._dice.uniform(0.05, 0.4))
        return result
