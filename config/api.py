"""The site's one REST API."""

import orders.api
import quizzes.api
from leveling.http import make_api, operations_router

api = make_api(title="Leveling", version="1")
api.add_router("", orders.api.router)
api.add_router("", quizzes.api.router)
api.add_router("", operations_router(auth=[quizzes.api.AttemptToken(), orders.api.ShopKey()]))
