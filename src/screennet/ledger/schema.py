"""The ledger's tables as they are today. A change here needs a migration."""

import sqlalchemy as sa

metadata = sa.MetaData()

_Hash = sa.String(64)

keys = sa.Table(
    "keys",
    metadata,
    sa.Column("id", sa.String(16), primary_key=True),
    sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
)

documents = sa.Table(
    "documents",
    metadata,
    sa.Column("id", _Hash, primary_key=True),
    sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
)

# One row for each canvas of a page. `rendition` is the address of the page's first reference:
# a page that a later renderer draws differently gets rows of its own, and the old ones stay.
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
    sa.Column("features", _Hash, nullable=False),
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
    sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
    sa.UniqueConstraint("document", "recipient", name="one_copy_each"),
)

# A row is committed just before its file appears, so a crash can leave a row without a file,
# but never a file without a row.
publications = sa.Table(
    "publications",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("copy_id", sa.Integer, sa.ForeignKey("copies.id"), nullable=False, index=True),
    sa.Column("source", sa.Text, nullable=False),
    sa.Column("path", sa.Text, nullable=False),
    sa.Column("sha256", _Hash, nullable=False, index=True),
    sa.Column("keeps_text", sa.Boolean, nullable=False),
    sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
)

# The last row is the current release. `version` is its number on the model server.
promotions = sa.Table(
    "promotions",
    metadata,
    sa.Column("version", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("release", _Hash, nullable=False),
    sa.Column("is_shipped", sa.Boolean, nullable=False),
    sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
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
)
