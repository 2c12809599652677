"""Making copies. Each of these modules calls the next:

- `folder_run` works through many sources, and sums up what became of them.
- `publishing` finds which of a source's copies are missing, and puts each at its path.
- `making` reserves a document's copies, records its references, and assembles each copy.
- `pages` styles each page, and writes it once for each copy.
- `embedding` gives one page of one copy its marks.

A bulk run starts at `publishing`. The service, which writes to no folder, starts at `making`.
"""
