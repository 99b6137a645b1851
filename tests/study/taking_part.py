"""A scripted participant, without a server. Their name is their id, and their browser's token unless one is given."""

from howhard.study.collect import admission, participants
from howhard.study.collect.messages import Answer, Arrival


def join(study, name, token=None):
    return admission.join(study, token or name, Arrival(name))


def take_part(study, name, *, trials=None, wrong=(), token=None):
    """Higher-numbered pictures take longer. `wrong` holds the positions that are answered wrongly."""
    token = token or name
    state = join(study, name, token)
    while state.trial and (trials is None or state.trial.position < trials):
        position = state.trial.position
        present, image = study.db.execute(
            """SELECT present, image FROM trial_details JOIN participants ON participants.id = participant
               WHERE token_hash = ? AND position = ?""",
            (participants.hashed(token), position),
        ).fetchone()
        participants.start(study, token, position)
        given = Answer(response=bool(present) != (position in wrong), rt_ms=500 + 50 * image)
        state = participants.answer(study, token, position, given)
    return state
