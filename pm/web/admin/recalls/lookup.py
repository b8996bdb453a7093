from pm.extensions.database import db
from pm.recalls.counting import catch_up
from pm.recalls.models import Recall
from pm.web.http.limits import HEAD_START


def counted_recall(recall_id: int) -> Recall:
    catch_up(recall_id, HEAD_START)
    return db.get_or_404(Recall, recall_id)
