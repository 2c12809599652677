"""Deciding whether to train, and whether the candidate then replaces the current release."""

from dataclasses import replace

from screennet.engines.release import Release
from screennet.errors import UsageError
from screennet.installation.ledger import Promotion
from screennet.installation.opening import Records
from screennet.installation.private_store import PrivateStore
from screennet.installation.promotions import keep_whole
from screennet.installation.run_files import Run
from screennet.learning.retraining import comparison, step_folders
from screennet.learning.retraining.decision import Decision, Outcome, record, table_of
from screennet.learning.retraining.history import TrainingHistory
from screennet.learning.retraining.scores import Scores, score, score_captures
from screennet.learning.retraining.snapshot import HELD_OUT_ONE_IN, Snapshot, load_images


def reason_not_to_train(run: Run, store: PrivateStore) -> Decision | None:
    """Return the run's decision, with its report written, if training could not pay."""
    snapshot = Snapshot.of(run)
    if len(snapshot.held_out) < comparison.LEAST_PAGES:
        reason = (
            f"a gain can be told from noise only on {comparison.LEAST_PAGES} held-out pages, and "
            f"there are {len(snapshot.held_out)}; give at least "
            f"{comparison.LEAST_PAGES * HELD_OUT_ONE_IN} different pages, of which "
            f"{comparison.LEAST_PAGES} are held out or new to every promoted release"
        )
        return record(run, "too few pages", [reason])
    if snapshot.data <= set(TrainingHistory.of(store).tried.get(snapshot.settings_id, ())):
        reason = "an earlier run had all these pages, pairs and captures, and the same settings"
        return record(run, "nothing new", [reason])
    return None


def judge(run: Run, store: PrivateStore) -> Decision:
    """Score the candidate beside the current release, and write the report."""
    snapshot = Snapshot.of(run)
    history, pages = TrainingHistory.of(store), load_images(snapshot.held_out, store)
    with step_folders.received(step_folders.CANDIDATE, run, store) as folder:
        candidate = Release.open(folder)

    def scores_of(release: Release) -> Scores:
        captures = score_captures(release, snapshot.held_out_captures, store)
        return replace(score(release, pages), captures=captures)

    rivals = {
        release: scores_of(Release.load(store, release))
        for release in dict.fromkeys([snapshot.base, history.origin_of(snapshot.base)])
    }
    ours = scores_of(candidate)
    losses = [
        f"{label} is worse than in release {release[:12]}"
        for release, theirs in rivals.items()
        for label in comparison.losses(ours, theirs)
    ]
    gains = [f"{label} is better" for label in comparison.gains(ours, rivals[snapshot.base])]
    outcome: Outcome = "rejected" if losses else "accepted" if gains else "no gain"
    reasons = losses or gains or ["no measure is clearly better"]
    columns = {f"Candidate {candidate.id[:12]}": ours} | {
        f"{'Current' if release == snapshot.base else 'Origin'} {release[:12]}": theirs
        for release, theirs in rivals.items()
    }
    decision = record(run, outcome, reasons, candidate.id, table_of(columns))
    TrainingHistory.of(store).with_try(snapshot.settings_id, snapshot.data).write(store)
    return decision


def promote_candidate(run: Run, records: Records) -> Promotion:
    """Make an accepted candidate current, unless another release became so in the meantime."""
    snapshot, decision = Snapshot.of(run), Decision.of(run)
    if decision.outcome != "accepted":
        raise UsageError(f"this candidate was not accepted; see {decision.report}")
    with step_folders.received(step_folders.CANDIDATE, run, records.store) as folder:
        if Release.open(folder).id != decision.candidate:
            raise UsageError(f"this is not the candidate that was judged in {decision.report}")
        release = keep_whole(folder, records)
    history = TrainingHistory.of(records.store).with_release(release.id, snapshot.base)
    history.write(records.store)
    promotion = records.ledger.promote(release.id, is_shipped=False, replacing=snapshot.base)
    replace(history, learned=sorted(snapshot.data | set(history.learned))).write(records.store)
    return promotion
