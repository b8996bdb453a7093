"""`pm` with the hand-off mark taken out, to show that the soak can fail."""

from pm.cli import main
from pm.outbox.protocol import claims

if __name__ == "__main__":
    claims.mark = lambda hand_offs, _now: {each.claim for each in hand_offs}
    main()
