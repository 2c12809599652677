"""Deleting a document's references, after which its copies cannot be traced."""

from screennet.index.segment_store import SegmentStore
from screennet.installation.cases.store import CaseStore
from screennet.installation.kept_work import KeptWork
from screennet.installation.opening import Installation
from screennet.installation.traced_leaks import TracedLeaks
from screennet.learning.captures.store import CaptureStore
from screennet.runtime.progress import Progress, silent
from screennet.runtime.threads import using_cores
from screennet.tracing.lineage.before_purge import record_reuses


def purge(installation: Installation, document: str, progress: Progress = silent) -> None:
    """Who received the document stays on record, and so does any page that another one shares.

    So do the earlier copies that it holds. A leak of it would otherwise name their recipients.
    """
    with using_cores(installation.settings.cores, opencv_too=False):
        record_reuses(installation, document, progress)
    with installation.ledger.lock("index"):  # a segment that is being made needs its files
        entries = installation.ledger.catalogue.purge(document, installation.store.delete)
    KeptWork(installation, document).erase()
    cases = CaseStore(installation)
    for case in cases.showing(document):  # their leaks and reports show its pages
        cases.erase(case.id, by=None)
    TracedLeaks(installation).erase_reports(document)
    CaptureStore(installation).erase_document(document)
    SegmentStore(installation, installation.settings.cache).remove(entries)
