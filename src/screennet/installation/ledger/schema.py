"""The ledger's tables as they are today. A change here needs a migration."""

from datetime import UTC, datetime

import sqlalchemy as sa

metadata = sa.MetaData()

_Hash = sa.String(64)


class _Time(sa.TypeDecorator[datetime]):
    """A time in UTC. SQLite drops the zone, and PostgreSQL answers in the server's."""

    impl = sa.DateTime(timezone=True)
    cache_ok = True

    def process_result_value(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value and value.replace(tzinfo=value.tzinfo or UTC).astimezone(UTC)


keys = sa.Table(
    "keys",
    metadata,
    sa.Column("id", sa.String(16), primary_key=True),
    sa.Column("created_at", _Time, nullable=False),
)

documents = sa.Table(
    "documents",
    metadata,
    sa.Column("id", _Hash, primary_key=True),
    sa.Column("created_at", _Time, nullable=False),
    # The page index's newest entry when the source was first listed. It can show no later page.
    sa.Column("last_entry_seen", sa.Integer, index=True),
    sa.Column("searched_at", _Time),  # when a purge searched it for earlier copies
)

# One row for each canvas of a page. `rendition` is `PageRecord.rendition`: a page that is drawn
# or typeset differently in a later run gets rows of its own, and the old ones stay.
page_references = sa.Table(
    "page_references",
    metadata,
    sa.Column("document", _Hash, sa.ForeignKey("documents.id"), primary_key=True),
    sa.Column("page", sa.Integer, primary_key=True),
    sa.Column("rendition", _Hash, primary_key=True),
    sa.Column("layer", sa.Integer, primary_key=True),
    sa.Column("width", sa.Integer, nullable=False),
    sa.Column("height", sa.Integer, nullable=False),
    sa.Column("tile_columns", sa.Integer, nullable=False),
    sa.Column("tile_rows", sa.Integer, nullable=False),
    sa.Column("image", _Hash, nullable=False),
    sa.Column("features", _Hash, nullable=False, index=True),
    sa.Column("typesetting", _Hash),
    sa.Column("entry", sa.Integer, nullable=False, index=True),
    sa.Column("purged_at", _Time),
)

# The page index's files. They are not evidence: any can be made again from the references.
# Each new one has the next generation. Those of generation 0 are in an earlier format.
segments = sa.Table(
    "segments",
    metadata,
    sa.Column("first_entry", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("last_entry", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("generation", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("address", _Hash, nullable=False),
)

copies = sa.Table(
    "copies",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("document", _Hash, sa.ForeignKey("documents.id"), nullable=False),
    sa.Column("recipient", sa.Text, nullable=False),
    sa.Column("name", sa.Text, nullable=False),
    sa.Column("release", _Hash, nullable=False),
    sa.Column("key_id", sa.String(16), sa.ForeignKey("keys.id"), nullable=False),
    sa.Column("style", sa.Text, nullable=False),
    sa.Column("strength", sa.Double, nullable=False),
    sa.Column("renderer", sa.Text, nullable=False),
    sa.Column("scheme", sa.Integer, nullable=False),
    sa.Column("keeps_text", sa.Boolean, nullable=False, server_default=sa.true()),
    sa.Column("flatten", sa.Boolean, nullable=False, server_default=sa.true()),
    sa.Column("notice", sa.Text, nullable=False, server_default=""),
    sa.Column("notice_date", sa.Text, nullable=False, server_default=""),
    sa.Column("created_at", _Time, nullable=False),
    # A purged copy is never scored again. While it could not be recognised, it may have been
    # marked for someone else, whose leak would then name this recipient.
    sa.Column("purged_at", _Time),
    sa.UniqueConstraint("document", "recipient", name="one_copy_each"),
)

# A row is committed just before its file appears, so a crash can leave a row without a file,
# but never a file without a row. `delivery`, a `DeliveryState`, tells the two apart afterwards.
publications = sa.Table(
    "publications",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("copy_id", sa.Integer, sa.ForeignKey("copies.id"), nullable=False, index=True),
    sa.Column("source", sa.Text, nullable=False),
    sa.Column("path", sa.Text, nullable=False),
    sa.Column("sha256", _Hash, nullable=False, index=True),
    sa.Column("keeps_text", sa.Boolean, nullable=False),
    sa.Column("caller", sa.Text, nullable=False, server_default=""),
    sa.Column("reference", sa.Text, nullable=False, server_default=""),
    sa.Column("pages", sa.Text, nullable=False, server_default=""),
    sa.Column("created_at", _Time, nullable=False),
    sa.Column("delivery", sa.Text, nullable=False, server_default="unknown"),
    sa.Column("confirmed_at", _Time),
)

# A row says that a later page holds a part of an earlier page. Rows outlive a purge of either.
reuses = sa.Table(
    "reuses",
    metadata,
    sa.Column("document", _Hash, sa.ForeignKey("documents.id"), nullable=False, index=True),
    sa.Column("page", sa.Integer, nullable=False),
    sa.Column("copy_id", sa.Integer, sa.ForeignKey("copies.id")),
    sa.Column("later_document", _Hash, sa.ForeignKey("documents.id"), nullable=False, index=True),
    sa.Column("later_page", sa.Integer, nullable=False),
    sa.Column("later_width", sa.Integer, nullable=False),
    sa.Column("later_height", sa.Integer, nullable=False),
    sa.Column("placement", sa.Text),
    sa.Column("created_at", _Time, nullable=False),
)

# A row for each verdict. `files`, `hints` and `verdict` are as in `TraceRecord`.
traces = sa.Table(
    "traces",
    metadata,
    sa.Column("id", sa.String(32), primary_key=True),
    sa.Column("created_at", _Time, nullable=False, index=True),
    sa.Column("run_by", sa.Text, nullable=False),
    sa.Column("front_end", sa.Text, nullable=False),
    sa.Column("case_name", sa.Text, nullable=False),
    sa.Column("examiner", sa.Text, nullable=False),
    sa.Column("note", sa.Text, nullable=False),
    sa.Column("files", sa.JSON, nullable=False),
    sa.Column("hints", sa.JSON, nullable=False),
    sa.Column("verdict", sa.JSON, nullable=False),
)

# How many scores a trace computed, under each of its files, for later traces' error bounds.
leak_scores = sa.Table(
    "leak_scores",
    metadata,
    sa.Column("trace_id", sa.String(32), sa.ForeignKey("traces.id"), primary_key=True),
    sa.Column("sha256", _Hash, primary_key=True, index=True),
    sa.Column("attempt", _Hash, nullable=False),
    sa.Column("scores", sa.BigInteger, nullable=False),
)

# The last row is the current release. `version` is its number on the model server.
promotions = sa.Table(
    "promotions",
    metadata,
    sa.Column("version", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("release", _Hash, nullable=False),
    sa.Column("is_shipped", sa.Boolean, nullable=False),
    sa.Column("created_at", _Time, nullable=False),
)

# These two are what bulk runs remember, so as to plan without reading a source. They are not
# evidence, and their rows are replaced. `route` and `source` are hashes of locations.
deliveries = sa.Table(
    "deliveries",
    metadata,
    sa.Column("route", sa.String(32), primary_key=True),
    sa.Column("source", sa.String(32), primary_key=True),
    sa.Column("recipient", sa.Text, primary_key=True),
    sa.Column("version", sa.Text, nullable=False),
    sa.Column("run", sa.Text, nullable=False),
    sa.Column("sha256", _Hash, nullable=False),
)

attempts = sa.Table(
    "attempts",
    metadata,
    sa.Column("route", sa.String(32), primary_key=True),
    sa.Column("source", sa.String(32), primary_key=True),
    sa.Column("version", sa.Text, nullable=False),
    sa.Column("run", sa.Text, nullable=False),
    sa.Column("deaths", sa.Integer, nullable=False),
    sa.Column("error", sa.Text),
    sa.Column("warnings", sa.JSON, nullable=False),
    sa.Column("needs_pass_on", sa.Boolean, nullable=False, server_default=sa.false()),
)
