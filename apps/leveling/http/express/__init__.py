"""A way past Django and ninja for the requests that come in spikes.

Serving a request the usual way costs several times as much as storing its command. So a lane takes
the plain, valid requests for one view, and does all their work in one pass for each group. Any
other request goes the usual way, to the same view, which alone words what is wrong with it.
"""

from leveling.http.express.junction import with_express_lanes
from leveling.http.express.view import express

__all__ = ["express", "with_express_lanes"]
