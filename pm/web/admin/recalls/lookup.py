from flask import abort

from pm.extensions.database import db
from pm.recalls.counting import catch_up
from pm.recalls.models import Recall

HEAD_START = 1  # seconds that a request spends on counting or queueing before a worker takes over


def counted_recall(recall_id: int) -> Recall:
    catch_up(recall_id, HEAD_START)
    return db.session.get(Recall, recall_id) or abort(404)
