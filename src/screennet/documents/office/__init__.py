"""Word, Excel, PowerPoint and OpenDocument files, which LibreOffice turns into PDFs."""
