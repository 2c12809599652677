"""Pages whose copies keep their text as text."""
